pdf(NULL)  # NbClust always plots
runs <- list(
  c("iris", "ward.D", "euclidean"), c("arrests", "average", "euclidean"),
  c("arrests", "ward.D2", "manhattan"), c("ruspini", "complete", "euclidean"),
  c("ruspini", "single", "euclidean")
)
for (run in runs) {
  capture.output(result <- NbClust::NbClust(tables[[run[1]]], distance = run[3], method = run[2],
                                            min.nc = 2, max.nc = 9, index = "alllong"))
  record(run[1], list(linkage = run[2], metric = run[3]),
         scores = unname(result$All.index), picks = unname(result$Best.nc[1, ]))
}
