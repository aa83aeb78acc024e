for (table in c("signed", "air")) for (metric in c("pearson", "spearman", "kendall"))
  record(table, list(metric = metric), d = c(as.dist(1 - cor(t(tables[[table]]), method = metric))))
