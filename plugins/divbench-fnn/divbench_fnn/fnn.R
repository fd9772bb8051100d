# Rscript fnn.R P.csv Q.csv prints FNN's estimate of KL(p || q), at its default number of neighbours.

k <- 10

not_applicable <- function(reason) {
  message(reason)
  quit(status = 65)
}

files <- commandArgs(trailingOnly = TRUE)
p <- as.matrix(read.csv(files[1], header = FALSE, colClasses = "numeric"))
q <- as.matrix(read.csv(files[2], header = FALSE, colClasses = "numeric"))
if (nrow(p) <= k || nrow(q) < k) {
  not_applicable(sprintf("it needs %d rows of P and %d of Q", k + 1, k))
}
estimate <- FNN::KL.divergence(p, q, k = k)[k]
if (!is.finite(estimate)) {
  not_applicable(sprintf("repeated rows put neighbour %d at distance 0", k))
}
cat(sprintf("%.17g\n", estimate))
