"""Small models of every kind, and ways to look inside their files."""

import json
import zipfile
from dataclasses import fields, is_dataclass
from functools import cache
from typing import get_args

import numpy as np
import pandas as pd

import aorsf
from aorsf._core.jit import Struct
from aorsf._models import AnyModel
from aorsf._storage import records, values


def rows(n=60):
    """Arithmetic, so that no generator's stream can change them."""
    k = np.arange(n)
    a, b = (k * 37 % 61) / 6 + 1, k * 11 % 7
    g = np.array(["u", "v", "w"])[k * 5 // 2 % 3]
    time = np.round(30 / a + k * 13 % 9 + 1)
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "g": pd.Categorical(g, ["w", "u", "v"]),
            "y": a + 3 * (g == "v") + (k * 17 % 5) / 4,
            "kind": np.where(a + b > 11, "high", np.where(g == "u", "mid", "low")),
            "time": time,
            "start": time * (k % 4) / 5.3,
            "dead": (k % 5 > 0) * 1,
            "cause": k * 7 // 3 % 3,
            "id": k // 2,
            "holed": np.where(k % 7 == 3, np.nan, a + k % 3),
            "site": pd.Categorical.from_codes(
                np.where(k % 11 == 5, -1, k * 7 % 12), [*"abcdefghijkl"]
            ),
        },
        pd.Index([f"person{i}" for i in k], name="who"),
    )


def _orsf(formula, data=None, **options):
    data = rows() if data is None else data
    return aorsf.orsf(data, formula, **{"n_tree": 4, "tree_seeds": 1, **options})


def _forest(formula, data=None, **options):
    data = rows() if data is None else data
    return aorsf.random_forest(data, formula, **{"ntree": 4, "seed": 1, **options})


def _gbm(formula, **options):
    sizes = {"n_trees": 4, "interaction_depth": 2, "n_minobsinnode": 3}
    return aorsf.gbm(rows(), formula, seed=1, **sizes, **options)


_TEST = {"xtest": rows(9), "ytest": rows(9).kind}
_COSTS = {
    "split": "information",
    "prior": [0.2, 0.5, 0.3],
    "loss": [[0, 1, 2], [4, 0, 1], [1, 1, 0]],
}
_MAKERS = {
    "oblique_survival": lambda: _orsf("Surv(time, dead) ~ a + b + g", importance="permute"),
    "oblique_classes": lambda: _orsf("kind ~ holed + b + g", na_action="omit", weights="y"),
    "oblique_formula": lambda: _orsf("log(y) ~ poly(a, 2) + scale(b):g + bs(time) + factor(cause)"),
    "oblique_grouped": lambda: _orsf("y ~ a + g", groups="id"),
    "oblique_entry": lambda: _orsf("Surv(start, time, dead) ~ a + g", groups=np.arange(60)),
    "oblique_causes": lambda: _orsf(
        "Surv(start, time, cause, censored=0) ~ a + b", groups=np.arange(60), split_min_stat=0
    ),
    "oblique_untrained": lambda: _orsf("Surv(time, dead) ~ a + b + g", no_fit=True),
    "oblique_combined": lambda: aorsf.combine(*(_orsf("y ~ a + g", tree_seeds=k) for k in (1, 2))),
    "oblique_tuned": lambda: _orsf("y ~ a + b + g").orsf_tune(),
    "oblique_routed": lambda: _orsf("y ~ holed + b + site + g", na_action="route", mtry=3),
    "forest_routed": lambda: _forest("kind ~ holed + b + site", na_action="route"),
    "forest_classes": lambda: _forest(
        "kind ~ a + b + g", importance=True, sampsize=[9, 9, 9], cutoff=[0.2, 0.4, 0.4], **_TEST
    ),
    "forest_survival": lambda: _forest("Surv(time, dead) ~ a + g"),
    "forest_combined": lambda: aorsf.combine(*(_forest("y ~ a + g", rows(n)) for n in (50, 60))),
    "tree_classes": lambda: aorsf.rpart(rows(), "kind ~ holed + b + g + time", minsplit=6, seed=1),
    "tree_numbers": lambda: aorsf.rpart(rows(), "y ~ holed + g", xval=np.arange(60) % 3, seed=1),
    "tree_losses": lambda: aorsf.rpart(rows(), "kind ~ holed + b + g", parms=_COSTS, seed=1),
    "tree_rates": lambda: aorsf.rpart(rows(), "cbind(time, b) ~ holed + g", groups="id", seed=1),
    "tree_survival": lambda: aorsf.rpart(rows(), "Surv(time, dead) ~ holed + g", seed=1),
    "boosted_classes": lambda: _gbm("kind ~ holed + b + g", cv_folds=2),
    "boosted_survival": lambda: _gbm("Surv(time, dead) ~ a + g + offset(b / 9)"),
    "causal": lambda: aorsf.causal_forest(
        rows(),
        "y ~ holed + g",
        np.arange(60) % 2,
        w_hat=0.5,
        y_hat="a",
        n_tree=4,
        na_action="route",
        seed=1,
    ),
    "iterative": lambda: aorsf.irf(
        rows(), "y ~ a + b + g", n_iter=2, ntree=4, int_return=2, iter_return=[1, 2], seed=1
    ),
}
NAMES = list(_MAKERS)


@cache
def example(name):
    return _MAKERS[name]()


def trained(fit):
    return aorsf.orsf_update(fit, no_fit=False) if fit.trees is None else fit


def predictions(fit):
    pred_type = {"survival": "risk", "classification": "prob", "regression": "mean"}.get(
        fit.tree_type
    )
    return trained(fit).predict(rows(12), pred_type=pred_type, na_action="impute_meanmode")


def assert_same(first, second):
    """Compare every field, down to types and bits."""
    assert type(first) is type(second)
    if isinstance(first, Struct):
        assert_same(first.as_dict(), second.as_dict())
    elif is_dataclass(first):
        for field in fields(first):
            assert_same(getattr(first, field.name), getattr(second, field.name))
    elif isinstance(first, dict):
        assert_same(list(first.items()), list(second.items()))
    elif isinstance(first, tuple | list):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    elif isinstance(first, pd.DataFrame):
        pd.testing.assert_frame_equal(first, second, check_exact=True)
    elif isinstance(first, pd.Series):
        pd.testing.assert_series_equal(first, second, check_exact=True)
    elif isinstance(first, pd.Index):
        pd.testing.assert_index_equal(first, second, exact=True)
    elif isinstance(first, pd.api.extensions.ExtensionArray):
        pd.testing.assert_extension_array_equal(first, second, check_exact=True)
    elif isinstance(first, np.ndarray):
        assert (first.dtype, first.shape) == (second.dtype, second.shape)
        if first.dtype == object:
            assert_same(first.tolist(), second.tolist())
        else:
            assert first.tobytes() == second.tobytes()
    else:
        assert repr(first) == repr(second) or first == second


class Contents:
    """A saved file, to edit and write again with valid checksums."""

    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.document = json.loads(self.members.pop("model.json"))

    def at(self, path):
        node = self.document["model"]
        for name in filter(None, path.split(".")):
            node = node[int(name)] if name.isdigit() else node["fields"][name]
        return node

    def array(self, node):
        values = np.frombuffer(self.members[node["member"]], node["stored"])
        return values.astype(node["dtype"]).reshape(node["shape"])

    def set_array(self, node, values):
        node.update(shape=list(values.shape), dtype=values.dtype.str, stored=values.dtype.str)
        self.members[node["member"]] = values.tobytes()

    def write(self, path, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(path, "w", compression) as archive:
            for name, content in {**self.members, "model.json": json.dumps(self.document)}.items():
                archive.writestr(name, content)
        return path


RECORDS = {
    record.name: record
    for group in (records.SHARED, *(model.records() for model in get_args(AnyModel)))
    for record in group
}


def schema():
    stored = {name: " ".join(record.attributes) for name, record in RECORDS.items()}
    return {"records": stored, "values": list(values.KINDS)}
