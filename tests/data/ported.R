# Writes ported.json: formula terms, and figures from randomForest and gbm.
# Run from the repository's root.
suppressMessages({library(splines); library(randomForest); library(gbm)})
penguins <- read.csv("datasets/penguins.csv", stringsAsFactors = TRUE)
x <- penguins$bill_length_mm
spline <- ns(x, df = 4)
set.seed(1)
near <- randomForest(species ~ ., penguins, ntree = 3000, proximity = TRUE)$proximity
gappy <- penguins
gappy$body_mass_g[seq(1, 333, 5)] <- NA
filled <- replicate(5, {
  capture.output(found <- rfImpute(species ~ ., gappy))
  found$body_mass_g[seq(1, 333, 5)]
})
boosted <- function(...) {
  gbm(body_mass_g ~ bill_length_mm + bill_depth_mm + flipper_length_mm, "gaussian", penguins,
    bag.fraction = 1, n.trees = 50, ...)
}
jsonlite::write_json(
  list(
    ns = unclass(predict(spline, c(20, 35, 44.5, 50, 70)))[, ],
    cut = table(cut(x, 4)) |> as.list(), breaks = table(cut(x, c(-Inf, 40, 45.5, Inf), right = FALSE)) |> as.list(),
    proximity = near[seq(1, 333, 20), seq(5, 333, 20)], imputed = rowMeans(filled),
    monotone = predict(boosted(var.monotone = c(-1, 1, 1)), penguins[1:20, ], n.trees = 50)
  ),
  "tests/data/ported.json", auto_unbox = TRUE, digits = 10
)
