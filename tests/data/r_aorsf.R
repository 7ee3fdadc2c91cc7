# Whole forests from R's aorsf. From the repository's root:
#   Rscript tests/data/r_aorsf.R
library(aorsf)

penguins <- read.csv("datasets/penguins.csv", stringsAsFactors = TRUE)
ad_data <- read.csv("datasets/ad_data.csv", stringsAsFactors = TRUE)
ad_data$Class <- factor(ad_data$Class, c("Impaired", "Control"))
pbc <- "Surv(time, status) ~ . - id"
grow <- function(data, formula, seed, n_tree = 500, ...) {
  set.seed(seed)
  orsf(data, as.formula(formula), n_tree = n_tree, tree_seeds = sample.int(1e8, n_tree), ...)
}

figures <- function(data, formula, seeds = 5, importance = FALSE, ...) {
  fits <- lapply(seq_len(seeds), function(seed) grow(data, formula, seed, ...))
  spread <- function(value) list(mean = mean(sapply(fits, value)), sd = sd(sapply(fits, value)))
  largest <- function(kind) {
    by_seed <- lapply(fits, function(fit) orsf_vi(fit, importance = kind))
    means <- rowMeans(sapply(by_seed, function(one) one[names(by_seed[[1]])]))
    as.list(head(sort(means, decreasing = TRUE), 17))
  }
  result <- list(
    formula = formula, seeds = seeds, mtry = fits[[1]]$mtry,
    oob_stat = spread(function(fit) fit$eval_oobag$stat_values[1, 1]),
    leaves_per_tree = spread(function(fit) sum(unlist(fit$forest$child_left) > 0) / 500 + 1)
  )
  if (importance) c(result, list(vi_anova = largest("anova"), vi_permute = largest("permute")))
  else result
}

large_pbc <- grow(pbc_orsf, pbc, 1, 10000)
large_ad <- grow(ad_data, "Class ~ .", 1, 10000)
tau <- data.table::as.data.table(orsf_summarize_uni(large_ad, n_variables = 1, class = "Impaired"))

results <- list(
  about = paste0(
    "R aorsf ", packageVersion("aorsf"), ", 500 trees, default settings unless the key says ",
    "otherwise; mean and sd over seeds. leaves_per_tree is the true count."
  ),
  pbc = figures(pbc_orsf, pbc, 20, TRUE),
  ad_data = figures(ad_data, "Class ~ .", 20, TRUE),
  penguins_species = figures(penguins, "species ~ .", 20, TRUE),
  penguins_species_2 = figures(penguins, "species ~ bill_length_mm + flipper_length_mm", 20),
  penguins_bill_length = figures(penguins, "bill_length_mm ~ .", 20, TRUE),
  pbc_glm_20_iterations = figures(pbc_orsf, pbc, control = orsf_control_survival()),
  pbc_net = figures(pbc_orsf, pbc, 2, control = orsf_control_survival(method = "net")),
  pbc_random = figures(pbc_orsf, pbc, control = orsf_control_survival(method = "random")),
  pbc_split_cstat = figures(pbc_orsf, pbc, split_rule = "cstat"),
  pbc_leaf_min_obs_20 = figures(pbc_orsf, pbc, leaf_min_obs = 20),
  pbc_without_replacement = figures(pbc_orsf, pbc, sample_with_replacement = FALSE),
  pbc_n_retry_0 = figures(pbc_orsf, pbc, n_retry = 0),
  pbc_n_retry_1 = figures(pbc_orsf, pbc, n_retry = 1),
  pbc_n_retry_2 = figures(pbc_orsf, pbc, n_retry = 2),
  ad_data_glm_20_iterations = figures(ad_data, "Class ~ .", control = orsf_control_classification()),
  ad_data_cstat = figures(
    ad_data, "Class ~ .", n_retry = 100, split_rule = "cstat", split_min_stat = 0.6
  ),
  ad_data_cstat_random = figures(
    ad_data, "Class ~ .", n_retry = 100, split_rule = "cstat", split_min_stat = 0.6,
    control = orsf_control_classification(method = "random")
  ),
  with_10000_trees = list(
    pbc_pd_oob_bili = orsf_pd_oob(large_pbc, list(bili = 1:5)),
    pbc_pd_oob_sex = orsf_pd_oob(large_pbc, list(sex = c("m", "f")), pred_horizon = 365 * 1:5),
    ad_data_summarize_tau = tau,
    pbc_oob_risk_at_1788 = large_pbc$pred_oobag[, 1],
    ad_data_oob_prob_impaired = large_ad$pred_oobag[, 1],
    penguins_oob_bill_length = grow(penguins, "bill_length_mm ~ .", 1, 10000)$pred_oobag[, 1]
  )
)
lines <- sapply(results, jsonlite::toJSON, auto_unbox = TRUE, digits = 4)
entries <- paste0('"', names(lines), '": ', lines, collapse = ",\n")
writeLines(c("{", entries, "}"), "tests/data/r_aorsf.json")
