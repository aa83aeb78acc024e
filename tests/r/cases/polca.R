set.seed(1)
for (case in list(list("votes", 2), list("votes", 3), list("ties_binary", 1))) {
  x <- c(tables, labelled)[[case[[1]]]]
  x <- x[rowSums(!is.na(x[names(x) != "class"])) > 0, names(x) != "class"]
  x[] <- lapply(x, function(column) as.integer(factor(column)))
  items <- as.formula(paste0("cbind(", paste(names(x), collapse = ","), ") ~ 1"))
  fit <- poLCA::poLCA(items, x, case[[2]], nrep = 20, na.rm = FALSE, verbose = FALSE, calc.se = FALSE)
  by_size <- order(-fit$P)
  record(case[[1]], list(n_clusters = case[[2]]), log_likelihood = fit$llik, bic = fit$bic,
         weights = fit$P[by_size],
         probabilities = do.call(rbind, lapply(fit$probs, function(p) t(p[by_size, , drop = FALSE]))))
}
