# Fits grf with its defaults to train.csv, and predicts test.csv; see accuracy.py.
# A setting that grf itself generates is drawn here first.
suppressPackageStartupMessages(library(grf))
job <- jsonlite::read_json("job.json")
set.seed(job$seed)
draw <- function(n) {
  if (startsWith(job$setting, "nw")) {
    drawn <- generate_causal_data(n, 10, sigma.m = 1, sigma.tau = 1, dgp = job$setting)
    return(data.frame(drawn$X, w = drawn$W, y = drawn$Y, truth = drawn$tau))
  }
  drawn <- generate_causal_survival_data(n, 15, dgp = job$setting, n.mc = if (n == job$n_test) 5000 else 1)
  job$horizon <<- drawn$Y.max
  data.frame(drawn$X, w = drawn$W, time = drawn$Y, status = drawn$D, truth = drawn$cate)
}
if (!file.exists("train.csv")) {
  write.csv(subset(draw(job$n_train), select = -truth), "train.csv", row.names = FALSE)
  write.csv(draw(job$n_test), "test.csv", row.names = FALSE)
}
train <- read.csv("train.csv")
test <- read.csv("test.csv")
columns <- grep("^X", names(train))
seconds <- system.time(
  fit <- if (is.null(train$time)) {
    causal_forest(train[columns], train$y, train$w, num.threads = job$threads)
  } else {
    causal_survival_forest(train[columns], train$time, train$w, train$status,
      horizon = job$horizon, num.threads = job$threads)
  }
)[["elapsed"]]
found <- predict(fit, test[columns], estimate.variance = TRUE, num.threads = job$threads)
jsonlite::write_json(
  list(seconds = seconds, horizon = job$horizon, effects = found$predictions,
    errors = sqrt(found$variance.estimates)),
  "grf.json", auto_unbox = TRUE, digits = NA
)
