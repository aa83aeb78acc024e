radii <- list(ruspini = c(10, 17), iris = c(0.42, 0.5), ties_2d = 1, flower = 0.3, air = 25)
for (table in names(radii)) for (eps in radii[[table]]) for (fewest in c(3, 7)) {
  x <- tables[[table]]
  d <- if (table == "flower") cluster::daisy(x) else dist(x)
  record(table, list(eps = eps, min_samples = fewest),
         labels = dbscan::dbscan(d, eps, fewest)$cluster - 1)
}
