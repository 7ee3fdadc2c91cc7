# Writes gbm.json: R gbm's scores with no randomness. Run from this folder.
library(gbm)
library(survival)

penguins <- read.csv("../../datasets/penguins.csv", stringsAsFactors = TRUE)
penguins$male <- as.integer(penguins$sex == "male")
penguins$count <- round(penguins$body_mass_g / 500) - 5
pbc <- read.csv("../../datasets/pbc_orsf.csv", stringsAsFactors = TRUE)
pbc$time <- pbc$time + pbc$id / 1000 # R's risk sets depend on the order of tied times.

numbers <- "bill_depth_mm + flipper_length_mm + island + year"
cases <- list(
  list(distribution = "gaussian", formula = paste("bill_length_mm ~ species +", numbers)),
  list(distribution = "laplace", formula = paste("bill_length_mm ~ species +", numbers)),
  list(
    distribution = list(name = "quantile", alpha = 0.3),
    formula = paste("bill_length_mm ~ species +", numbers)
  ),
  list(distribution = "bernoulli", formula = paste("male ~ species +", numbers)),
  list(distribution = "adaboost", formula = paste("male ~ species +", numbers)),
  list(distribution = "poisson", formula = paste("count ~ species +", numbers)),
  list(distribution = "multinomial", formula = paste("species ~ body_mass_g +", numbers)),
  list(distribution = "coxph", formula = "Surv(time, status) ~ age + bili + chol + trt + copper")
)

fit_case <- function(case, variant) {
  data <- if (identical(case$distribution, "coxph")) pbc else penguins
  row <- seq_len(nrow(data)) - 1
  data$w <- if (variant == "weights") 0.5 + (row * 0.618034) %% 1 else 1
  data$o <- sin(row) / 4
  if (variant == "missing") {
    for (name in intersect(c("flipper_length_mm", "island", "bili", "trt"), names(data))) {
      data[row %% 7 == nchar(name) %% 7, name] <- NA
    }
  }
  if (variant == "few missing") {
    for (name in intersect(c("flipper_length_mm", "bili"), names(data))) data[row %% 47 == 3, name] <- NA
  }
  formula <- paste(case$formula, if (variant == "offset") "+ offset(o)")
  fit <- gbm(
    as.formula(formula), case$distribution, data, weights = w,
    n.trees = 20, interaction.depth = 3, bag.fraction = 1
  )
  scores <- predict(fit, data, n.trees = 20)
  influence <- summary(fit, plotit = FALSE)
  list(
    distribution = case$distribution, formula = formula, variant = variant,
    every_third = matrix(scores, nrow(data))[row %% 3 == 0, ], train_error = fit$train.error[20],
    influence = as.list(setNames(influence$rel.inf, influence$var))
  )
}

results <- list()
for (case in cases) {
  for (variant in c("plain", "weights", "missing", "few missing", "offset")) {
    if (variant == "offset" && case$distribution[[1]] %in% c("multinomial", "coxph")) next # R fails.
    if (variant == "weights" && is.list(case$distribution)) next # R has no weighted quantiles.
    results[[length(results) + 1]] <- suppressWarnings(fit_case(case, variant))
  }
}

set.seed(1)
improve <- exp(-(1:300) / 60) - 0.05 + rnorm(300, sd = 0.05)
smoothed <- loess(improve ~ seq_along(improve), enp.target = 30, surface = "direct")$fitted
figures <- list(
  version = as.character(packageVersion("gbm")), cases = results,
  improve = improve, smoothed = smoothed
)
jsonlite::write_json(figures, "gbm.json", digits = I(10), auto_unbox = TRUE)
