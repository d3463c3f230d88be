# Writes centrality-*.txt: Rscript centrality.R, with qgraph 1.9.3 and igraph 1.3.5.
# Each file has the partial correlations, followed by one column for each measure.
set.seed(1)
write_reference <- function(name, W) {
  W <- round(W + t(W), 6)
  result <- qgraph::centrality(W, R2 = TRUE)
  measures <- result[c("OutDegree", "OutExpectedInfluence", "Closeness", "Betweenness", "R2")]
  table <- signif(cbind(W, do.call(cbind, measures)), 12)
  write.table(table, paste0("centrality-", name, ".txt"), row.names = FALSE, col.names = FALSE)
}
draw_weights <- function(p, density, values) upper.tri(diag(p)) * (runif(p^2) < density) * sample(values, p^2, TRUE)

write_reference("connected", draw_weights(14, 0.35, runif(200, -0.2, 0.25)))
write_reference("tied", draw_weights(14, 0.35, c(0.15, -0.15, 0.075, 0.05)))
components <- c(rep(1, 7), rep(2, 4), 3, 3, 4)[sample(14)]
write_reference("disconnected", draw_weights(14, 0.6, runif(200, -0.3, 0.3)) * outer(components, components, "=="))
