for (table in c("signed", "counts_gaps", "air")) {
  x <- tables[[table]]
  for (metric in c("euclidean", "maximum", "manhattan", "canberra", "binary"))
    record(table, list(metric = metric), d = c(dist(x, metric)))
  record(table, list(metric = "minkowski", p = 2.5), d = c(dist(x, "minkowski", p = 2.5)))
}
