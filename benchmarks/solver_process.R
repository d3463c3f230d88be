# The solver process for R peers. Its arguments and files are those of solver_process.py.
arguments <- commandArgs(TRUE)
solver_name <- arguments[1]
directory <- arguments[2]
shard_index <- arguments[3]
n_variables <- as.integer(arguments[4])
matrix_count <- as.integer(arguments[5])
run_count <- as.integer(arguments[6])

get_shard_path <- function(prefix) file.path(directory, paste0(prefix, shard_index))

lam_lists <- lapply(strsplit(readLines(file.path(directory, "lam_lists")), " "), as.numeric)
input_file <- file(get_shard_path("S"), "rb")
matrices <- lapply(seq_len(matrix_count), function(matrix_index) {
  S <- readBin(input_file, "double", n_variables * n_variables)
  dim(S) <- c(n_variables, n_variables)
  S
})

solve_path <- switch(solver_name,
  "glassoFast" = function(S, lams) lapply(lams, function(lam) glassoFast::glassoFast(S, lam)$wi),
  "glassoFast warm" = function(S, lams) {
    fit <- NULL
    lapply(lams, function(lam) {
      fit <<- if (is.null(fit)) glassoFast::glassoFast(S, lam) else
        glassoFast::glassoFast(S, lam, start = "warm", w.init = fit$w, wi.init = fit$wi)
      fit$wi
    })
  },
  "R glasso" = function(S, lams) lapply(lams, function(lam) glasso::glasso(S, lam)$wi),
  "R huge" = function(S, lams) huge::huge(S, lams, method = "glasso", verbose = FALSE)$icov
)

invisible(solve_path(diag(3) + 0.5, 0.1))  # loads the package before timing
output_file <- file(get_shard_path("precisions"), "wb")
seconds <- c()
for (lams in lam_lists) for (run_index in seq_len(run_count)) {
  start_time <- Sys.time()
  paths <- lapply(matrices, solve_path, lams)
  seconds <- c(seconds, as.numeric(Sys.time() - start_time, units = "secs"))
  if (run_index == 1) {
    for (precision in paths[[1]]) writeBin(as.vector(as.matrix(precision)), output_file, size = 4)
  }
}
close(output_file)
writeBin(seconds, get_shard_path("seconds"))
