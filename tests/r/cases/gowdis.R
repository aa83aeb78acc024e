for (table in c("survey", "survey_gaps")) {
  x <- tables[[table]]
  record(table, list(missing = "skip", column_types = list(income = "logratio")),
         d = c(suppressWarnings(cluster::daisy(x, "gower", type = list(logratio = "income")))))
  for (ordinal in c("classic", "metric", "podani"))  # gowdis cannot take a constant column
    record(table, list(missing = "skip", ordinal = ordinal, weights = list(constant = 0)),
           d = c(FD::gowdis(x[names(x) != "constant"], ord = ordinal)))
}
