for (min_pts in c(5, 10)) {
  fit <- dbscan::hdbscan(tables$ruspini, min_pts)
  record("ruspini", list(min_cluster_size = min_pts), labels = fit$cluster - 1, heights = fit$hc$height)
}
