# Records R's results for the tests. From this folder: Rscript freeze.R [name ...]
# Each name is a script in cases/ and gives results/<name>.json.gz.

library(jsonlite)

# Tables ---------------------------------------------------------------------------------------
# flower: Struyf, Hubert and Rousseeuw (1996). ruspini: Ruspini (1970). iris: Anderson (1935).
# USArrests: McNeil (1977). airquality: Chambers et al. (1983). From the UCI repository, through
# mlbench: HouseVotes84, Schlimmer (1987); Zoo, Forsyth (1990); BreastCancer, Wolberg and
# Mangasarian (1990). The rest are generated.

with_gaps <- function(x, share) {
  for (j in seq_along(x)) x[runif(nrow(x)) < share, j] <- NA
  x
}
grid_points <- function(n, p, side) as.data.frame(matrix(sample(side, n * p, TRUE) - 1, n))

set.seed(2024)
n <- 40
survey <- data.frame(
  age = round(rnorm(n, 40, 12)),
  town = factor(sample(c("Oslo", "Rome", "Lima"), n, TRUE)),
  income = exp(rnorm(n, 10)),
  rating = factor(sample(c(1, 2, 4, 5), n, TRUE), levels = 1:6, ordered = TRUE),
  smoker = as.numeric(runif(n) < 0.3),
  visits = sample(c(0, 1, 2, 10, 50), n, TRUE),
  constant = 7
)
tables <- list(
  survey = survey,
  survey_gaps = with_gaps(survey, 0.15),
  flower = cluster::flower,
  ruspini = cluster::ruspini,
  iris = iris[1:4],
  arrests = USArrests,
  air = airquality[1:45, 1:4],
  signed = as.data.frame(matrix(round(rnorm(25 * 9), 1), 25)),
  counts_gaps = with_gaps(grid_points(25, 7, 3), 0.2),
  ties_1d = grid_points(40, 1, 25),
  ties_2d = grid_points(60, 2, 6),
  ties_3d = grid_points(70, 3, 4) / 10,
  ties_binary = grid_points(50, 7, 2)
)

# Tables whose known classes are in the column `class`.
data(HouseVotes84, Zoo, BreastCancer, package = "mlbench")
labelled <- list(
  iris_species = cbind(iris[1:4], class = iris$Species),
  votes = cbind(HouseVotes84[-1], class = HouseVotes84$Class),
  zoo = cbind(Zoo[-17], class = Zoo$type),
  cancer = cbind(BreastCancer[2:10], class = BreastCancer$Class)
)

# Recording ------------------------------------------------------------------------------------

describe <- function(column) {
  if (!is.factor(column)) return(list(values = as.double(column)))
  list(values = as.character(column), levels = levels(column), ordered = is.ordered(column))
}

save <- function(value, name) {
  file <- gzfile(file.path("results", paste0(name, ".json.gz")), "w")
  writeLines(toJSON(value, digits = I(17), na = "null", null = "null", auto_unbox = TRUE), file)
  close(file)
}

# `params` are skcluster's; the other arguments are what R gave.
record <- function(table, params, ...) {
  cases[[length(cases) + 1]] <<- list(table = table, params = params, expected = list(...))
}

save(lapply(c(tables, labelled), function(x) lapply(x, describe)), "tables")
names <- commandArgs(TRUE)
for (name in if (length(names)) names else sub("[.]R$", "", list.files("cases"))) {
  cases <- list()
  source(file.path("cases", paste0(name, ".R")))
  save(list(made_with = R.version.string, cases = cases), name)
}
