# Writes validation.json and gbsg.csv. Run from the repository's root.
library(survival)
library(riskRegression)
library(jsonlite)

# The STRATOS tutorial: a Cox model from rotterdam, validated on gbsg at five years.
derive <- function(time, status, size, nodes, grade, most_nodes) {
  nodes <- pmin(nodes, most_nodes)
  cube <- function(knot) pmax(nodes - knot, 0)^3
  data.frame(
    time = pmin(time, 5), status = status * (time <= 5), size = size, nodes = nodes,
    bend = (cube(0) - cube(1) * 9 / 8 + cube(9) / 8) / 81, grade3 = as.integer(grade == 3)
  )
}
top <- function(nodes) quantile(nodes, 0.99, type = 1, names = FALSE)
train <- with(rotterdam, derive(
  ifelse(death == 1 & recur == 0 & rtime < dtime, dtime, rtime) / 365.25,
  pmax(recur, death), size, nodes, grade, top(nodes)
))
test <- with(gbsg, derive(
  rfstime / 365.25, status, cut(size, c(0, 20, 50, Inf), levels(rotterdam$size)),
  nodes, grade, top(rotterdam$nodes)
))
risk <- function(formula, horizon) {
  predictRisk(coxph(formula, train, x = TRUE), test, horizon)[, 1]
}
full <- Surv(time, status) ~ size + nodes + bend + grade3
cohort <- data.frame(
  time = test$time, status = test$status, full = risk(full, 5), full_499 = risk(full, 4.99),
  small_499 = risk(Surv(time, status) ~ size + grade3, 4.99)
)
write.csv(cohort, "tests/data/gbsg.csv", row.names = FALSE)

scored <- function(models, formula, data, ...) {
  result <- Score(models, formula, data, null.model = FALSE, ...)
  part <- function(metric, name) {
    table <- result[[metric]]
    list(
      value = table$score[[metric]], std_error = table$score$se,
      difference = table$contrasts[[name]], difference_error = table$contrasts$se,
      p_value = table$contrasts$p
    )
  }
  list(auc = part("AUC", "delta.AUC"), brier = part("Brier", "delta.Brier"))
}

set.seed(1)
n <- 400
x <- round(rnorm(n), 2)
z <- round(rnorm(n), 2)
waits <- cbind(rexp(n, exp(x + z / 2) / 8), rexp(n, exp(-x / 2) / 12), rexp(n, 1 / 15))
simulated <- data.frame(
  time = ceiling(10 * apply(waits, 1, min)) / 10, status = max.col(-waits) %% 3,
  y = rbinom(n, 1, plogis(x + z / 2)), a = round(plogis(x - 0.5), 4),
  b = round(plogis(x + z / 2 - 0.5), 4), weight = round(runif(n, 0.5, 2), 2), id = rep(1:100, 4)
)
two <- list(a = simulated$a, b = simulated$b)
first <- transform(simulated, event = status == 1 & time <= 5, stop = pmin(time, 5))
cox <- coxph(Surv(stop, event) ~ log(-log(1 - b)), first, weights = weight, cluster = id)
ranked <- concordance(Surv(time, status == 1) ~ b, simulated, reverse = TRUE)

write_json(list(
  versions = sapply(c("survival", "riskRegression"), function(p) format(packageVersion(p))),
  gbsg = scored(
    list(small = cohort$small_499, full = cohort$full_499), Surv(time, status) ~ 1, cohort,
    times = 4.99
  ),
  simulated = as.list(simulated),
  competing = scored(two, Hist(time, status) ~ 1, simulated, times = 5, cause = 1),
  binary = scored(two, y ~ 1, simulated),
  slope = c(coef(cox), sqrt(vcov(cox))),
  harrell_c = c(ranked$concordance, sqrt(ranked$var))
), "tests/data/validation.json", digits = 10, auto_unbox = TRUE)
