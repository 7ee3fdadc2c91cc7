"""R's spellings, and what to write here instead. Every hint comes from these tables."""

import re
from collections.abc import Collection

# Names that mean the same; a function takes at most one of each group.
SYNONYMS = (
    "n_thread n_cores n_core n_jobs num_threads nthread threads cores",
    "seed tree_seeds random_state set_seed",
    "n_tree ntree n_trees num_trees n_estimators",
    "new_data newdata",
    "pred_type type",
    "pred_horizon times",
    "weights sample_weights sample_weight case_weights",
    "groups clusters cluster",
    "verbose_progress verbose do_trace trace",
    "mtry max_features",
    "leaf_min_obs nodesize minbucket n_minobsinnode min_node_size",
    "class_ class which_class",
    "how_many n_new_trees",
)
_KEPT = "is not needed: a fit always keeps"
ARGUMENTS = {
    "keep_forest": f"It {_KEPT} its trees.",
    "keep_inbag": f"It {_KEPT} its bags; fit.oob_times counts the trees that left each row out.",
    "keep_data": f"It {_KEPT} its rows; fit.save(path, data=False) leaves them out.",
    "model": f"It {_KEPT} its rows, in fit.data.",
    "do_trace": "It is not needed: a bar shows after two seconds, and fit.err_rate or fit.mse has "
    "the error after each tree.",
    "class_stratify_cv": "It is not needed: the folds are always stratified by class.",
    "proximity": "It is not needed: call fit.proximity() on any forest, with new_data= or not.",
    "oob_prox": "Write fit.proximity(oob_prox=False).",
    "norm_votes": "Votes are always shares; multiply them by fit.oob_times for counts.",
    "predict_all": "Write fit.predict(new_data, pred_aggregate=False).",
    "nodes": 'Write fit.predict(new_data, pred_type="leaf").',
    "single_tree": 'Write fit.predict(new_data, pred_type="link", pred_aggregate=False).',
    "estimate_variance": "Write fit.predict(new_data, conf_level=0.95).",
    "plotit": "It is not needed: this draws nothing. plot.importance(fit) does.",
    "plot": "It is not needed: this draws nothing, and the functions in aorsf.plot do.",
    "trace": "It is not needed: the result lists what was tried.",
    "control": "Give its settings one by one, as in orsf_update(fit, cp=0.001).",
    "offset": "Write it in the formula, as offset(log(exposure)).",
    "local_imp": "There is no local importance; fit.shapley() explains each row.",
    **dict.fromkeys(
        ("n_perm", "corr_bias", "cost", "usesurrogate", "surrogatestyle", "oobag_curve", "c_bars"),
        "This package lacks it.",
    ),
}
FUNCTIONS = {
    "randomForest": 'Write random_forest(data, "y ~ .").',
    "ranger": 'Write random_forest(data, "y ~ .").',
    "update": "Write orsf_update(fit, ...).",
    "gbm_fit": "Write gbm(x=x, y=y).",
    "iRF": "Write irf(x=x, y=y).",
    "RIT": "Write rit(z).",
    "MDSplot": "Write mds_plot(fit, classes).",
    "tuneRF": "Write tune_rf(x, y).",
    "partialPlot": 'Write plot.pd(fit, "name").',
    "getTree": "Write fit.tree(0); trees count from 0.",
    "pretty_gbm_tree": "Write fit.tree(0); trees count from 0.",
    "plotcp": "Write plot.cp(fit).",
    "rpart_plot": "Write plot.tree(fit).",
    "relative_influence": "Write summary(fit, normalize=False).",
    "permutation_test_gbm": "Write fit.orsf_vi_permute().",
    "varUsed": "Read each tree's splits from fit.tree(i).",
    "rfcv": "For an oblique forest, write fit.orsf_vs().",
    "Score": "Write compare(models, data).",
    "causal_survival_forest": 'Write causal_forest(data, "Surv(time, status) ~ .", "w", ...).',
    "Surv": 'Write it inside the formula, as in "Surv(time, status) ~ .".',
    **dict.fromkeys(
        ("orsf_control_fast", "orsf_control_cph"), 'Write orsf_control_survival(method="glm").'
    ),
    "orsf_control_net": 'Write orsf_control_survival(method="net").',
    "orsf_control_custom": "Write orsf_control_survival(method=your_function).",
    **dict.fromkeys(
        (
            "outlier",
            "classCenter",
            "margin",
            "snip_rpart",
            "xpred_rpart",
            "path_rpart",
            "basehaz_gbm",
        ),
        "This package lacks it.",
    ),
}
ATTRIBUTES = {
    "inbag": "fit.oob_times counts the trees that left each row out.",
    "where": 'Write fit.predict(pred_type="leaf").',
    "fit": "Write fit.predict().",
    "forest": "Write fit.tree(0); trees count from 0.",
    "plot": "The plots are in aorsf.plot: plot.oob_history(fit), plot.tree(fit) and others.",
    "y": "The outcome is in fit.data.",
    "splits": "Write fit.tree(), or summary(fit).",
    "nTrain": "Write int(fit.train_fraction * fit.n_obs).",
    **dict.fromkeys(("importanceSD", "weights", "groups", "subset"), "This package lacks it."),
    "call": "Write fit.formula.",
    "var_names": "Write fit.predictors.index.",
    "classes": "Write fit.class_levels.",
}
TERMS = {
    "cluster": "Name the subjects' column in groups=.",
    "frailty": "Name the subjects' column in groups=.",
    "strata": "A tree gives each leaf a curve of its own, so write the variable by itself.",
    "tt": "A tree lets every effect change with time, so write the variable by itself.",
    **dict.fromkeys(
        ("rcs", "pspline", "s"), "Trees find curves by themselves; or write ns(x, df=3)."
    ),
    "interaction": "Write a:b.",
    "cbind": "Only rpart() takes it, on the left; for survival write Surv(time, status).",
}


def _in_python(name: str) -> str:
    """Turn R's dots and capitals into underscores."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).replace(".", "_").lower()


def argument_hint(function: str, name: str, known: Collection[str]) -> str:
    plain = _in_python(name)
    if plain in ARGUMENTS and plain not in known:
        return f" {ARGUMENTS[plain]}"
    same = [one for group in map(str.split, SYNONYMS) if plain in group for one in group]
    found = [one for one in (plain, *same) if one in known]
    return f" Write {function}(..., {found[0]}=)." if found else ""


def function_hint(name: str, known: Collection[str]) -> str:
    if name in FUNCTIONS:
        return f" {FUNCTIONS[name]}"
    is_camel = name[:1].islower() and _in_python(name) in known
    return f" Write {_in_python(name)}()." if is_camel else ""


def attribute_hint(name: str) -> str:
    hint = ATTRIBUTES.get(name) or FUNCTIONS.get(name)
    return f" {hint}" if hint else ""
