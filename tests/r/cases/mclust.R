suppressMessages(library(mclust))
control <- emControl(tol = c(1e-12, 1e-12))
for (table in c("iris", "arrests")) for (model in mclust.options("emModelNames")) {
  x <- tables[[table]]
  init <- cutree(hclust(dist(x), "ward.D2"), 3)
  fit <- me(x, model, unmap(init), control = control)
  record(table, list(n_clusters = 3, models = model, init = unname(init)),
         log_likelihood = fit$loglik, means = unname(t(fit$parameters$mean)),
         bic = bic(model, fit$loglik, nrow(x), ncol(x), 3), shares = unname(fit$z))
}
