for (table in names(labelled)) {
  x <- labelled[[table]]
  features <- randomForest::na.roughfix(as.data.frame(lapply(x[-ncol(x)], function(column)
    if (is.logical(column)) factor(column) else column)))
  fits <- lapply(1:5, function(seed) {
    set.seed(seed)
    randomForest::randomForest(features, x$class, importance = TRUE)
  })
  record(table, list(random_state = 0), error = mean(sapply(fits, function(fit) fit$err.rate[500, 1])),
         z = unname(rowMeans(sapply(fits, randomForest::importance, type = 1))))
}
