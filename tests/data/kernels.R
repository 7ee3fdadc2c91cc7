# Reference figures for the numerical kernels. From the repository's root:
#   Rscript tests/data/kernels.R
library(survival)
library(glmnet)

set.seed(329)
n <- 120
z <- matrix(rnorm(n * 5), n) + 0.5 * rnorm(n)
z[, 5] <- z[, 5] > 0.3
x <- round(sweep(sweep(z, 2, c(1, 12, 0.05, 300, 1), "*"), 2, c(0, 50, 1, -200, 0), "+"), 6)
signal <- drop(z %*% c(0.8, -0.55, 0.35, 0.2, -0.6))
w <- round(runif(n, 0.25, 3), 3)
event <- rexp(n, exp(signal) / 8)
censoring <- runif(n, 0, 30)
time <- ceiling(pmin(event, censoring))
status <- as.integer(event <= censoring)
y01 <- rbinom(n, 1, plogis(signal))
y <- round(10 + 3 * (signal + rnorm(n)), 6)

weights_of <- function(weighted) if (weighted) w else rep(1, n)

# One entry for each combination of the arguments: the arguments, then what `figures` gives.
entries <- function(figures, ...) {
  grid <- expand.grid(..., stringsAsFactors = FALSE)
  lapply(seq_len(nrow(grid)), function(i) {
    settings <- lapply(grid, `[`, i)
    c(settings, lapply(do.call(figures, settings), unname))
  })
}

cox <- function(ties, weighted, max_iter) {
  steps <- function(k) {
    coxph(Surv(time, status) ~ x, weights = weights_of(weighted), ties = ties,
          robust = FALSE, iter.max = k)
  }
  list(coef = coef(steps(max_iter)), var = diag(steps(if (max_iter == 1) 0 else max_iter)$var))
}

logistic <- function(weighted) {
  # quasibinomial takes fractional weights; with dispersion 1 it is the binomial fit.
  fit <- glm(y01 ~ x, quasibinomial, weights = weights_of(weighted), epsilon = 1e-14)
  list(coef = coef(fit)[-1], var = diag(summary(fit)$cov.unscaled)[-1])
}

linear <- function(weighted) {
  fit <- lm(y ~ x, weights = weights_of(weighted))
  list(coef = coef(fit)[-1], var = diag(vcov(fit))[-1])
}

logrank <- function(cut) list(chisq = survdiff(Surv(time, status) ~ I(x[, 1] <= cut))$chisq)

glmnet.control(fdev = 0, thresh = 1e-14, maxit = 1e8)
net <- function(family, alpha, weighted, target_df) {
  outcome <- switch(family, cox = Surv(time, status), binomial = y01, gaussian = y)
  path <- glmnet(x, outcome, family, weights_of(weighted), alpha = alpha, cox.ties = "breslow")
  first <- which(path$df >= target_df)[1]
  list(lambda = path$lambda[first], coef = path$beta[, first])
}

both <- c(FALSE, TRUE)
packages <- c(R = "base", survival = "survival", glmnet = "glmnet")
jsonlite::write_json(
  list(
    versions = lapply(packages, function(name) format(packageVersion(name))),
    x = x, w = w, time = time, status = status, y01 = y01, y = y,
    cox = entries(cox, ties = c("efron", "breslow"), weighted = both, max_iter = c(1, 20)),
    logistic = entries(logistic, weighted = both),
    linear = entries(linear, weighted = both),
    logrank = entries(logrank, cut = c(-1.5, -0.5, 0, 0.5, 1.5)),
    net = entries(net, family = c("cox", "binomial", "gaussian"), alpha = c(0.5, 1),
                  weighted = both, target_df = c(1, 3, 5)),
    concordance = concordance(Surv(time, status) ~ x[, 1], reverse = TRUE)$concordance
  ),
  "tests/data/kernels.json", auto_unbox = TRUE, digits = I(17)
)
