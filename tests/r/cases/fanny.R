for (table in c("iris", "ruspini", "arrests", "flower")) for (k in 2:4) for (m in c(1.3, 2)) {
  x <- tables[[table]]
  if (table == "flower" && m == 2) next  # the clusters collapse
  # These have several local optima, and R's start is not PAM's medoids.
  if ((table == "ruspini" && k == 3) || (table == "flower" && k == 2)) next
  fit <- cluster::fanny(cluster::daisy(x), k, memb.exp = m, maxit = 5000)
  record(table, list(n_clusters = k, m = m), membership = unname(fit$membership),
         objective = fit$objective[["objective"]], coefficient = fit$coeff[[1]],
         labels = unname(fit$clustering) - 1)
}
