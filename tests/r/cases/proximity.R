# Any matrix of proximities will do; this one has no ties, which classCenter breaks at random.
x <- tables$arrests
proximity <- exp(-as.matrix(dist(scale(x))))
for (k in 2:3) {
  labels <- cutree(hclust(dist(x$Murder + x$UrbanPop / 3), "ward.D2"), k)
  centres <- lapply(1:200, function(seed) {
    set.seed(seed)
    unname(randomForest::classCenter(x, labels, proximity))
  })
  record("arrests", list(labels = labels), centres = unique(centres),
         outliers = unname(randomForest::outlier(proximity, cls = labels)))
}
