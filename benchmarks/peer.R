# Times the call in job.json on data.csv and writes measurement.json; see RCall in calls.py.
job <- jsonlite::read_json("job.json", simplifyVector = TRUE)
library(survival)
suppressPackageStartupMessages(library(job$package, character.only = TRUE))

data <- read.csv("data.csv", check.names = FALSE, colClasses = "character")
for (name in names(data)) {
  declared <- job$factors[[name]]
  data[[name]] <- if (is.null(declared)) {
    type.convert(data[[name]], as.is = TRUE)
  } else {
    factor(data[[name]], declared$levels, ordered = declared$ordered)
  }
}
threads <- job$threads

harrell_c <- function(risk) {
  concordance(Surv(data$time, data$status) ~ risk, reverse = TRUE)$concordance
}

mean_auc <- function(y, shares) {
  auc <- function(k) concordance(as.numeric(as.integer(y) == k) ~ shares[, k])$concordance
  mean(sapply(seq_len(nlevels(y)), auc))
}

# The out-of-bag statistic that aorsf reports, for a ranger forest.
ranger_oob <- function(fit) {
  if (fit$treetype == "Survival") {
    horizon <- findInterval(median(data$time), fit$unique.death.times)
    return(harrell_c(fit$chf[, horizon]))
  }
  y <- data[[fit$dependent.variable.name]]
  if (fit$treetype == "Regression") {
    left_out <- !is.na(fit$predictions)
    return(1 - mean((y - fit$predictions)[left_out]^2) / mean((y[left_out] - mean(y[left_out]))^2))
  }
  # A default forest keeps only the winning class, so regrow it from its seed to count the votes.
  fit <- update(fit, keep.inbag = TRUE)
  votes <- predict(fit, data, predict.all = TRUE)$predictions
  votes[simplify2array(fit$inbag.counts) > 0] <- NA
  mean_auc(y, sapply(seq_len(nlevels(y)), function(k) rowMeans(votes == k, na.rm = TRUE)))
}

set.seed(329)
invisible(eval(parse(text = job$setup)))
run <- parse(text = job$run)
time_once <- function() {
  start <- Sys.time()
  result <<- eval(run, globalenv())
  as.numeric(Sys.time() - start, units = "secs")
}

# The first call is a warm-up, unless it spends the whole budget.
times <- time_once()
if (times < job$budget) {
  times <- numeric()
  while (sum(times) < job$budget) times <- c(times, time_once())
}
jsonlite::write_json(
  list(seconds = median(times), score = eval(parse(text = job$score))),
  "measurement.json", auto_unbox = TRUE, digits = NA
)
