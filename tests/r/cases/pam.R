for (table in names(tables)) {
  x <- tables[[table]]
  if (table == "survey_gaps") next  # R has no counterpart of missing="auto"
  mixed <- any(sapply(x, is.factor))
  for (metric in if (mixed) "gower" else c("euclidean", "manhattan")) for (k in c(1, 2, 4, 7, 12)) {
    d <- if (mixed) suppressWarnings(cluster::daisy(x, "gower")) else dist(x, metric)
    fit <- cluster::pam(d, k)
    record(table, list(n_clusters = k, metric = metric),
           labels = unname(fit$clustering) - 1, medoids = I(fit$id.med - 1),
           mean_cost = fit$objective[["swap"]], clusinfo = unname(fit$clusinfo),
           built = I(cluster::pam(d, k, do.swap = FALSE)$id.med - 1))
  }
}
