# Writes causal.json: grf's summaries of its own scores. Run from the repository's root.
library(grf)
set.seed(1)
n <- 200
x <- matrix(round(rnorm(n * 3), 3), n)
w <- rbinom(n, 1, plogis(x[, 1] / 2))
y <- round(x[, 1] + w * (1 + x[, 2]) + rnorm(n), 3)
weights <- round(runif(n, 0.5, 2), 2)
clusters <- c(rep(1:40, 3), 41:120)
summarise <- function(...) {
  fit <- causal_forest(x, y, w, num.trees = 500, seed = 1, ...)
  scores <- get_scores(fit)
  area <- function(priority, target) rank_average_treatment_effect(fit, priority, target, R = 2000)
  autoc <- area(x[, 2], "AUTOC")
  list(
    w_hat = fit$W.hat, y_hat = fit$Y.hat, effects = c(fit$predictions), scores = scores,
    average = average_treatment_effect(fit),
    overlap = average_treatment_effect(fit, "overlap"),
    treated = average_treatment_effect(fit, "treated"),
    projection = unname(best_linear_projection(fit, x[, 1:2])[, 1:2]),
    calibration = unname(test_calibration(fit)[, 1:2]),
    autoc = c(autoc$estimate, autoc$std.err), toc = autoc$TOC$estimate,
    qini = area(x[, 2], "QINI")$estimate, tied = area(round(x[, 2]), "AUTOC")$estimate
  )
}
jsonlite::write_json(
  list(
    version = as.character(packageVersion("grf")), x = x, w = w, y = y, weights = weights,
    clusters = clusters, plain = summarise(),
    weighted = summarise(sample.weights = weights, clusters = clusters)
  ),
  "tests/data/causal.json", auto_unbox = TRUE, digits = 12
)
