for (table in setdiff(names(tables), "survey_gaps")) {
  x <- tables[[table]]
  mixed <- any(sapply(x, is.factor))
  for (metric in if (mixed) "gower" else c("euclidean", "manhattan")) {
    d <- if (mixed) suppressWarnings(cluster::daisy(x, "gower")) else dist(x, metric)
    fit <- cluster::diana(d)
    record(table, list(metric = metric), heights = sort(fit$height), coefficient = fit$dc,
           cuts = unname(cutree(as.hclust(fit), 2:9)) - 1, joins = c(cophenetic(fit)))
  }
}
