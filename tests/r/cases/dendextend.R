d <- dist(tables$arrests)
average <- hclust(d, "average")
for (linkage in c("single", "complete", "ward.D2")) {
  other <- hclust(d, linkage)
  record("arrests", list(linkage = linkage), own = cor(cophenetic(other), d),
         with_average = cor(cophenetic(other), cophenetic(average)),
         gamma = dendextend::cor_bakers_gamma(other, average))
}
