x <- tables$arrests
for (beta in c(-0.25, 0.3)) {
  fit <- cluster::agnes(x, method = "flexible", par.method = (1 - beta) / 2)
  record("arrests", list(linkage = "flexible", beta = beta),
         heights = sort(fit$height), coefficient = fit$ac)
}
for (linkage in c("average", "ward", "weighted")) {
  fit <- cluster::agnes(x, method = linkage)
  record("arrests", list(linkage = linkage), heights = sort(fit$height), coefficient = fit$ac)
}
