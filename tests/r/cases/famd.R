complete <- list(survey = survey[names(survey) != "constant"], flower = tables$flower, zoo = labelled$zoo)
for (table in names(complete)) {
  x <- droplevels(complete[[table]])
  for (j in seq_along(x)) if (is.logical(x[[j]])) x[[j]] <- as.double(x[[j]])
  fit <- FactoMineR::FAMD(x, ncp = 5, graph = FALSE)
  record(table, list(n_components = 5), coordinates = fit$ind$coord, variances = fit$eig[, 1],
         percentages = fit$eig[, 2], loadings = fit$quanti.var$coord)
}
