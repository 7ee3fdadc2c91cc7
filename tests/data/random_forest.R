# Means over 10 seeds from R's randomForest on the bundled data. From the repository's root:
#   Rscript tests/data/random_forest.R
library(randomForest)

penguins <- read.csv("datasets/penguins.csv", stringsAsFactors = TRUE)
figures <- function(formula, ...) {
  runs <- lapply(1:10, function(seed) {
    set.seed(seed)
    fit <- randomForest(formula, penguins, importance = TRUE, ...)
    list(
      error = if (fit$type == "regression") fit$mse[500] else unname(fit$err.rate[500, 1]),
      leaves = mean(treesize(fit)),
      gain = importance(fit, type = 2)[, 1],
      rise = importance(fit, type = 1, scale = FALSE)[, 1],
      scaled_rise = importance(fit, type = 1)[, 1]
    )
  })
  mean_of <- function(name) Reduce(`+`, lapply(runs, `[[`, name)) / length(runs)
  sapply(names(runs[[1]]), function(name) {
    value <- mean_of(name)
    if (length(value) > 1) as.list(value) else value
  }, simplify = FALSE)
}
jsonlite::write_json(
  list(
    version = as.character(packageVersion("randomForest")),
    regression = figures(bill_length_mm ~ .),
    binary = figures(sex ~ .),
    multiclass = figures(species ~ .),
    large_nodes = figures(sex ~ ., nodesize = 20, replace = FALSE),
    few_leaves = figures(bill_length_mm ~ ., maxnodes = 8, mtry = 4)
  ),
  "tests/data/random_forest.json", auto_unbox = TRUE, digits = 5
)
