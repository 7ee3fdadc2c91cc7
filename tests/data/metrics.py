"""Write metrics.json: simulated predictions, scored by scikit-survival and scikit-learn."""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np


def survival(rng, is_tied):
    from sksurv import metrics
    from sksurv.util import Surv

    eta = rng.normal(size=300)
    event, censor = rng.exponential(20 * np.exp(-eta)), rng.uniform(0, 60, 300)
    event, censor = (np.ceil(event), np.ceil(censor)) if is_tied else (event, censor)
    time, status = np.minimum(event, censor).round(6), event <= censor
    horizons = np.array([5.5, 12.5, 25.5])
    noisy = eta[150:, None] + rng.normal(size=(150, 3)) / 2
    risk = (1 - np.exp(-np.exp(noisy) * horizons / 20)).round(2)
    # A row that is censored at an event's time outlives it. The shift tells scikit-survival so.
    y = Surv.from_arrays(status, time + 0.01 * is_tied * ~status)
    train, test, pairs = y[:150], y[150:], list(zip(risk.T, horizons, strict=True))
    test["time"] = np.minimum(test["time"], 40)  # It refuses times beyond the training range.
    return {
        "time": time,
        "status": status * 1,
        "horizons": horizons,
        "risk": risk,
        "harrell_c": [
            metrics.concordance_index_censored(status[150:], time[150:], r)[0] for r in risk.T
        ],
        "uno_c": [metrics.concordance_index_ipcw(train, test, r, t)[0] for r, t in pairs],
        "auc": metrics.cumulative_dynamic_auc(train, test, risk, horizons)[0],
        "brier": metrics.brier_score(train, test, 1 - risk, horizons)[1],
        "integrated_brier": metrics.integrated_brier_score(train, test, 1 - risk, horizons),
    }


def classes(rng, n_classes):
    from sklearn import metrics

    shares, w = rng.dirichlet(np.ones(n_classes), 60), rng.uniform(0.5, 2, 60).round(2)
    y = np.array([rng.choice(n_classes, p=row) for row in shares])
    p = shares[:, 1] if n_classes == 2 else shares
    return {
        "y": y,
        "predicted": shares,
        "weights": w,
        "auc": metrics.roc_auc_score(y, p, sample_weight=w, multi_class="ovr"),
        "brier": metrics.brier_score_loss(y, p, sample_weight=w),
        "log_loss": metrics.log_loss(y, p, sample_weight=w),
        "accuracy": metrics.accuracy_score(y, shares.argmax(axis=1), sample_weight=w),
    }


def numbers(rng):
    from sklearn import metrics

    p, w = rng.normal(size=60).round(3), rng.uniform(0.5, 2, 60).round(2)
    y = (p + rng.normal(size=60)).round(3)
    return {
        "y": y,
        "predicted": p,
        "weights": w,
        "rmse": metrics.root_mean_squared_error(y, p, sample_weight=w),
        "mae": metrics.mean_absolute_error(y, p, sample_weight=w),
        "r_squared": metrics.r2_score(y, p, sample_weight=w),
    }


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    figures = {
        "versions": {name: version(name) for name in ("scikit-survival", "scikit-learn")},
        "untied": survival(rng, False),
        "tied": survival(rng, True),
        "binary": classes(rng, 2),
        "multiclass": classes(rng, 3),
        "regression": numbers(rng),
    }
    text = json.dumps(figures, default=np.ndarray.tolist)
    Path(__file__).with_suffix(".json").write_text(text + "\n")
