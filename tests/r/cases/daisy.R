daisy <- function(...) c(suppressWarnings(cluster::daisy(x, "gower", ...)))

for (table in c("survey", "survey_gaps", "flower")) {
  x <- tables[[table]]
  weights <- seq(0.3, by = 0.7, length.out = ncol(x))
  record(table, list(missing = "skip"), d = daisy())
  record(table, list(missing = "skip", weights = weights), d = daisy(weights = weights))
  if (table != "flower") {
    types <- list(smoker = "asymmetric", visits = "ordinal")
    record(table, list(missing = "skip", column_types = types),
           d = daisy(type = list(asymm = "smoker", ordratio = "visits")))
  }
}
