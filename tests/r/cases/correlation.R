for (table in c("signed", "air", "counts_gaps")) for (metric in c("pearson", "spearman", "kendall"))
  record(table, list(metric = metric), d = c(as.dist(1 - cor(t(tables[[table]]), use = "pairwise.complete.obs",
                                                      method = metric))))
