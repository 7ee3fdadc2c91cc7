# Writes competing_metrics.json: riskRegression's scores of simulated incidences, with tied times.
library(riskRegression)
library(prodlim)
library(survival)
set.seed(1)
n <- 150
x <- rnorm(n)
times <- ceiling(cbind(rexp(n, exp(x) / 20), rexp(n, 1 / 25), runif(n, 0, 50)))
data <- data.frame(time = apply(times, 1, min), status = apply(times, 1, which.min) %% 3)
horizons <- c(5, 12, 20)
risk <- round(plogis(outer(x + rnorm(n) / 2, log(horizons / 25), "+")), 2)
scores <- Score(
  list(model = risk), Hist(time, status) ~ 1, data,
  times = horizons, cause = 1, summary = "ipa", se.fit = FALSE
)
brier <- subset(scores$Brier$score, model == "model")
jsonlite::write_json(
  list(
    version = as.character(packageVersion("riskRegression")),
    time = data$time, status = data$status, horizons = horizons, risk = risk,
    auc = scores$AUC$score$AUC, brier = brier$Brier, ipa = brier$IPA
  ),
  "tests/data/competing_metrics.json", digits = NA
)
