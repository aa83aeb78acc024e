record_tree <- function(params, tree, root = identity, ...) {
  n <- length(tree$order)
  record(table, params, children = ifelse(tree$merge < 0, -tree$merge - 1, tree$merge + n - 1),
         heights = root(tree$height), five = unname(cutree(tree, 5)) - 1, ...)
}

for (table in c("flower", "survey", "air", "ties_1d", "ties_2d", "ties_3d", "ties_binary")) {
  x <- tables[[table]]
  d <- if (any(sapply(x, is.factor))) suppressWarnings(cluster::daisy(x, "gower")) else dist(x)
  members <- rep_len(c(1, 4, 2), nrow(x))
  for (linkage in c("single", "complete", "average", "mcquitty", "ward.D", "ward.D2"))
    record_tree(list(linkage = linkage), hclust(d, linkage))
  for (linkage in c("centroid", "median")) {
    record_tree(list(linkage = paste0(linkage, ".D")), hclust(d, linkage))
    record_tree(list(linkage = linkage), hclust(d^2, linkage), sqrt)
  }
  for (linkage in c("average", "ward.D2"))
    record_tree(list(linkage = linkage), hclust(d, linkage, members), members = members)
}
