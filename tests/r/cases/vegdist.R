for (table in c("arrests", "iris", "ties_3d")) for (metric in c("hellinger", "chord", "chisq")) {
  x <- tables[[table]]
  record(table, list(metric = metric), d = c(vegan::vegdist(x[rowSums(x) > 0, ], metric)))
}
