for (table in c("iris", "arrests", "ruspini", "ties_1d", "ties_2d", "ties_3d", "ties_binary"))
  for (algorithm in c("Hartigan-Wong", "Lloyd", "MacQueen")) for (k in c(2, 3, 6)) {
    seed <- 120 + k
    starts <- if (k == 3) 25 else 1
    set.seed(seed)
    # R warns of an empty cluster, or of giving up; skcluster carries on from there.
    fit <- tryCatch(kmeans(tables[[table]], k, 300, starts, algorithm), warning = function(w) NULL)
    if (!is.null(fit))
      record(table, list(n_clusters = k, algorithm = tolower(algorithm), init = "random",
                         n_init = starts, random_state = seed),
             labels_ = unname(fit$cluster) - 1, cluster_centers_ = unname(fit$centers),
             withinss_ = fit$withinss, inertia_ = fit$tot.withinss, totss_ = fit$totss,
             betweenss_ = fit$betweenss, n_iter_ = fit$iter)
  }
