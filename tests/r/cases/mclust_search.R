suppressMessages(library(mclust))
for (table in c("iris", "ruspini", "arrests")) {
  record(table, list(random_state = 0), bic = Mclust(tables[[table]], verbose = FALSE)$bic)
}
