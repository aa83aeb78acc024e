for (table in c("ruspini", "arrests", "iris")) for (k in c(2, 4, 7)) {
  fit <- suppressWarnings(changepoint::cpt.mean(
    tables[[table]][[1]], penalty = "None", method = "SegNeigh", Q = k + 1))
  record(table, list(n_clusters = k), boundaries = I(sort(changepoint::cpts.full(fit)[k - 1, ])))
}
