# Writes the polychoric-* files in this directory: Rscript pin_polychoric.R, with lavaan 0.6.14.
set.seed(1)
write_reference <- function(name, values) write.table(signif(unclass(as.matrix(values)), 8), paste0("polychoric-", name, ".txt"), row.names = FALSE, col.names = FALSE, na = "nan")
sample_latent <- function(n, loadings) outer(rnorm(n), loadings) + matrix(rnorm(n * length(loadings)), n) %*% diag(sqrt(1 - loadings^2))
cut_columns <- function(Z, thresholds) {
  for (j in seq_along(thresholds)) if (length(thresholds[[j]])) Z[, j] <- findInterval(Z[, j], thresholds[[j]])
  round(Z, 3)
}
pin_table <- function(name, X, ordinal) {
  frame <- as.data.frame(X)
  R <- suppressWarnings(lavaan::lavCor(frame, ordered = names(frame)[ordinal], missing = "pairwise"))
  write_reference(paste0(name, "-X"), X)
  write_reference(name, R)
}

# Few rows for 2 to 11 levels, so that most tables have empty cells.
thresholds <- list(0, c(-1, 1), c(-1.5, -0.5, 0.5, 1.5), c(0, 0.5, 1, 1.5), seq(-1.5, 1.5, 0.6), seq(-1.4, 1.4, length = 10))
pin_table("sparse", cut_columns(sample_latent(60, c(0.5, -0.7, 0.8, 0.6, 0.9, -0.8)), thresholds), 1:6)
# Rare levels, so that some 2 x 2 tables have one empty cell.
pin_table("binary", cut_columns(sample_latent(100, c(0.7, -0.7, 0.6, 0.5)), list(1.1, 1, 0, -0.6)), 1:4)
# Strong correlations.
pin_table("strong", cut_columns(sample_latent(200, c(0.99, -0.98, 0.985)), rep(list(c(-1.2, -0.4, 0.3, 1.1)), 3)), 1:3)
# Continuous columns between ordinal ones, and missing cells in both.
X <- cut_columns(sample_latent(150, c(0.7, 0.8, -0.6, 0.5, 0.9, 0.4)), list(NULL, c(-1, 0, 1), NULL, 0.5, c(-0.3, 0.8), NULL))
X[runif(length(X)) < 0.1] <- NA
pin_table("mixed", X, c(2, 4, 5))
