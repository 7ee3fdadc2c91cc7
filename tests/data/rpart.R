# Reference figures for rpart. From the repository's root:
#   Rscript tests/data/rpart.R
library(rpart)
library(survival)

load_table <- function(name) {
  d <- read.csv(file.path("datasets", paste0(name, ".csv")), stringsAsFactors = TRUE)
  if (name == "pbc_orsf") {
    d$sex <- factor(d$sex, c("m", "f"))
    for (v in c("ascites", "hepato", "spiders", "edema")) d[[v]] <- factor(d[[v]])
    d$stage <- factor(d$stage, ordered = TRUE)
  }
  if (name == "ad_data") d$Class <- factor(d$Class, c("Impaired", "Control"))
  d
}

# Blank one predictor value in `every`, in a pattern that the tests repeat.
with_gaps <- function(d, outcome, every) {
  i <- seq_len(nrow(d))
  for (j in which(!names(d) %in% outcome)) d[(i * i %/% 7 + i * j + j) %% every == 0, j] <- NA
  d
}

case <- function(data, formula, gaps = FALSE, weighted = FALSE, ...) {
  outcome <- all.vars(as.formula(formula)[[2]])
  whole <- load_table(data)
  d <- if (gaps) with_gaps(whole, outcome, 11) else whole
  i <- seq_len(nrow(d))
  w <- if (weighted) 1 + sin(i) / 2 else rep(1, nrow(d))
  fit <- do.call(rpart, list(as.formula(formula), d, weights = w, xval = i %% 5 + 1, ...))
  new <- with_gaps(whole, outcome, 5)[i %% 3 == 0, ]
  list(
    data = data, formula = formula, gaps = gaps, weighted = weighted, control = list(...),
    node = as.integer(rownames(fit$frame)), frame = as.list(fit$frame[c("var", "n", "wt", "dev", "yval")]),
    split = labels(fit, digits = 10, minlength = 0), cptable = unname(fit$cptable),
    importance = as.list(fit$variable.importance),
    predicted = unname(predict(fit, new)),
    classes = if (fit$method == "class") as.character(predict(fit, new, type = "class")),
    residuals = unname(residuals(fit))[1:30], matrix = unname(predict(fit, head(whole, 10), type = "matrix")),
    splits = list(var = rownames(fit$splits), improve = unname(fit$splits[, "improve"]))
  )
}

# R lets rounding choose between splits of equal gain, so these cases avoid such ties.
cases <- list(
  mass = case("penguins", "body_mass_g ~ .", cp = 0.002),
  species = case("penguins", "species ~ ."),
  sex = case("penguins", "sex ~ .", minbucket = 5),
  island = case("penguins", "island ~ .", weighted = TRUE),
  bill_gaps = case("penguins", "bill_length_mm ~ .", gaps = TRUE, cp = 0.004),
  species_gaps = case("penguins", "species ~ .", gaps = TRUE, weighted = TRUE),
  albumin = case("pbc_orsf", "albumin ~ . - id", weighted = TRUE, minbucket = 12),
  age_gaps = case("pbc_orsf", "age ~ . - id", gaps = TRUE, weighted = TRUE, maxdepth = 4),
  stage = case("pbc_orsf", "stage ~ . - id", gaps = TRUE, weighted = TRUE, maxsurrogate = 3),
  time = case("pbc_orsf", "time ~ stage + edema + sex + bili", gaps = TRUE, weighted = TRUE, maxsurrogate = 1),
  impaired = case("ad_data", "Class ~ .", weighted = TRUE, minbucket = 12),
  prior = case("penguins", "sex ~ .", weighted = TRUE, parms = list(prior = c(0.3, 0.7))),
  information = case("pbc_orsf", "hepato ~ . - id", gaps = TRUE, weighted = TRUE, minbucket = 12, parms = list(split = "information")),
  information_levels = case("pbc_orsf", "stage ~ edema + bili + age + sex", weighted = TRUE, minbucket = 20, parms = list(split = "information", prior = c(0.1, 0.2, 0.3, 0.4))),
  even_loss = case("pbc_orsf", "stage ~ . - id", gaps = TRUE, weighted = TRUE, minbucket = 12, parms = list(loss = abs(outer(1:4, 1:4, "-")))),
  loss = case("pbc_orsf", "spiders ~ . - id", weighted = TRUE, minbucket = 12, parms = list(loss = rbind(c(0, 1), c(3, 0)), prior = c(0.6, 0.4))),
  counts = case("pbc_orsf", "platelet ~ . - id", method = "poisson", minbucket = 12),
  exposure = case("pbc_orsf", "cbind(time, status) ~ . - id", gaps = TRUE, weighted = TRUE, minbucket = 12, parms = list(shrink = 0.5)),
  offset = case("pbc_orsf", "status ~ bili + edema + age + offset(log(time))", method = "poisson"),
  unshrunk = case("pbc_orsf", "cbind(time, status) ~ bili + edema + age", minbucket = 30, parms = list(shrink = 0)),
  survival = case("pbc_orsf", "Surv(time, status) ~ . - id"),
  survival_gaps = case("pbc_orsf", "Surv(time, status) ~ . - id", gaps = TRUE, weighted = TRUE, minbucket = 12, parms = list(shrink = 2))
)
jsonlite::write_json(
  list(version = as.character(packageVersion("rpart")), cases = cases),
  "tests/data/rpart.json", digits = I(10), auto_unbox = TRUE
)
