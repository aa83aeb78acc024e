suppressMessages(library(mclust))
for (table in c("arrests", "signed")) {
  cuts <- hclass(hc(tables[[table]], "VVV", use = "SVD"), 2:9)
  record(table, list(), labels = t(apply(cuts, 2, function(x) match(x, unique(x)) - 1)))
}
