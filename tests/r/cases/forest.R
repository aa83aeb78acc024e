# The mean adjusted Rand index of pam on the forest's proximities, out of bag (R's default) and not.
for (table in names(labelled)) {
  x <- labelled[[table]]
  k <- nlevels(x$class)
  features <- randomForest::na.roughfix(as.data.frame(lapply(x[-ncol(x)], function(column)
    if (is.logical(column)) factor(column) else column)))
  agreement <- function(oob) mean(sapply(1:5, function(seed) {
    set.seed(seed)
    proximity <- randomForest::randomForest(features, proximity = TRUE, oob.prox = oob)$proximity
    mclust::adjustedRandIndex(cluster::pam(as.dist(sqrt(1 - proximity)), k)$clustering, x$class)
  }))
  record(table, list(n_clusters = k), out_of_bag = agreement(TRUE), all_trees = agreement(FALSE))
}
