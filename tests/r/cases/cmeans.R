for (table in c("iris", "ruspini")) for (m in c(1.2, 1.5, 2, 3)) {
  x <- as.matrix(tables[[table]])
  init <- unname(x[c(1, 30, 70), ]) + 0.01
  fit <- e1071::cmeans(x, init, 5000, m = m, control = list(reltol = 1e-14))
  record(table, list(n_clusters = 3, m = m, init = init),
         membership_ = unname(fit$membership), cluster_centers_ = unname(fit$centers),
         objective_ = fit$withinerror * nrow(x), labels_ = unname(fit$cluster) - 1)
}
