x <- as.matrix(tables$arrests)
record("arrests", list(squared = TRUE),
       to_first = unname(mahalanobis(x, x[1, ], cov(x))),
       to_mean = unname(mahalanobis(x, colMeans(x), cov(x))))
