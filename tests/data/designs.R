# Writes designs.json: figures from the survival package for entry times and competing risks.
library(survival)

set.seed(7)
n <- 150
data <- data.frame(a = rnorm(n), b = rbinom(n, 1, 0.4), w = round(runif(n, 0.3, 3), 2))
data$start <- ifelse(runif(n) < 0.3, 0, sample(0:8, n, replace = TRUE))
data$stop <- data$start + ceiling(rexp(n, exp(0.7 * data$a - data$b) / 10))
data$cause <- sample(0:2, n, replace = TRUE, prob = c(0.3, 0.45, 0.25))

cox <- list()
for (ties in c("efron", "breslow")) {
  for (max_iter in c(1, 20)) {
    fit_with <- function(iterations) {
      suppressWarnings(coxph(
        Surv(start, stop, cause > 0) ~ a + b, data, weights = w, ties = ties, robust = FALSE,
        iter.max = iterations
      ))
    }
    variance <- diag(fit_with(if (max_iter == 1) 0 else 20)$var)
    cox[[length(cox) + 1]] <- list(
      ties = ties, max_iter = max_iter, coef = unname(coef(fit_with(max_iter))), var = variance
    )
  }
}

horizons <- c(1, 3, 8, 15, 30)
states <- function(formula) {
  fit <- survfit(formula, data, weights = data$w, id = seq_len(n))
  summary(fit, times = horizons)$pstate
}
figures <- list(
  data = data, cox = cox, horizons = horizons,
  concordance = concordance(Surv(start, stop, cause > 0) ~ a, data, reverse = TRUE)$concordance,
  states = states(Surv(stop, factor(cause)) ~ 1),
  states_with_entry = states(Surv(start, stop, factor(cause)) ~ 1)
)
jsonlite::write_json(figures, "designs.json", digits = I(12), auto_unbox = TRUE, dataframe = "columns")
