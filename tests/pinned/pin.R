# Writes the files in this directory: Rscript pin.R, with R's glasso 1.11 and huge 1.3.5.
set.seed(1)
n <- 40; p <- 12
X <- matrix(rnorm(n * 3), n)[, rep(1:3, each = 4)] + matrix(rnorm(n * p), n)
X <- round(X %*% diag(rep(c(1, -2, 0.5), 4)), 6)
S <- cov(X); R <- cor(X)
write_reference <- function(name, values) write.table(signif(as.matrix(values), 12), paste0(name, ".txt"), row.names = FALSE, col.names = FALSE)
solve_precision <- function(...) glasso::glasso(..., thr = 1e-12, maxit = 1e5)$wi

write_reference("X", X)
for (lam in c(0.02, 0.3)) {
  write_reference(paste0("penalized-", lam), solve_precision(S, lam))
  write_reference(paste0("unpenalized-", lam), solve_precision(S, lam, penalize.diagonal = FALSE))
}
write_reference("matrix-penalty", solve_precision(S, 0.02 * outer(1:p, 1:p, "+")))
write_reference("forced-zeros", solve_precision(S, 0.1, zero = rbind(c(1, 2), c(5, 6), c(9, 12))))
write_reference("neighborhoods", solve_precision(R, 0.1, approx = TRUE, penalize.diagonal = FALSE))
for (rule in c("and", "or"))
  write_reference(paste0("mb-", rule), huge::huge(X, c(0.4, 0.2), method = "mb", sym = rule, verbose = FALSE)$path[[2]])
write_reference("nonparanormal", huge::huge.npn(X, verbose = FALSE))
path <- huge::huge(X, c(0.6, 0.45, 0.3, 0.15), method = "glasso", verbose = FALSE)
write_reference("ebic", huge::huge.select(path, "ebic", verbose = FALSE)$ebic.score)
