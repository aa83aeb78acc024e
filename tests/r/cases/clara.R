# With the whole table as its one sample, clara draws nothing at random.
for (table in c("ruspini", "arrests")) for (k in c(2, 4, 6)) {
  x <- tables[[table]]
  fit <- cluster::clara(x, k, samples = 1, sampsize = nrow(x), pamLike = TRUE)
  record(table, list(n_clusters = k), medoids = fit$i.med - 1, clusinfo = unname(fit$clusinfo),
         mean_cost = fit$objective, default_cost = cluster::clara(x, k)$objective)
}
