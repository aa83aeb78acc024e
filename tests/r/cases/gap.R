tree <- function(x, k) list(cluster = cutree(hclust(dist(x), "ward.D2"), k))
rules <- c("globalSEmax", "firstSEmax", "Tibs2001SEmax", "firstmax", "globalmax")
for (table in c("iris", "arrests")) for (power in 1:2) for (space in c("scaledPCA", "original")) {
  set.seed(1)
  gap <- cluster::clusGap(tables[[table]], tree, 10, B = 200, d.power = power, spaceH0 = space,
                          verbose = FALSE)$Tab
  record(table, list(power = power, reference = space), log_w = gap[, "logW"], gap = gap[, "gap"],
         se = gap[, "SE.sim"],
         picks = sapply(rules, cluster::maxSE, f = gap[, "gap"], SE.f = gap[, "SE.sim"],
                        USE.NAMES = FALSE))
}
