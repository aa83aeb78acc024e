for (table in c("flower", "air", "ties_2d", "arrests")) {
  x <- tables[[table]]
  d <- if (table == "flower") cluster::daisy(x) else dist(x)
  labels <- unname(cutree(hclust(d, "average"), 7))
  stats <- fpc::cluster.stats(d, labels)
  record(table, list(metric = "auto"), labels = labels - 1,
         widths = unname(cluster::silhouette(labels, d)[, "sil_width"]), dunn = stats$dunn,
         mcclain = mean(d[dist(labels) == 0]) / stats$average.between,
         correlation = stats$pearsongamma)
}
