for (n in c(1, 10, 65536, 70000, 2e7)) for (seed in c(-5, 12345)) {
  set.seed(seed)
  size <- min(n, 10)
  record("iris", list(seed = seed, n = n, size = size),
         first = I(sample.int(n, size) - 1), second = I(sample.int(n, size) - 1))
}
