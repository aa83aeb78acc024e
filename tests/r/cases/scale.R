for (table in c("arrests", "air")) {
  x <- tables[[table]]
  record(table, list(spread = "sd"), d = c(dist(scale(x))))
  record(table, list(spread = "mad"), d = c(cluster::daisy(x, stand = TRUE)))
}
