"""Given grf's nuisance predictions and effects, the summaries are grf's."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from aorsf import causal_forest
from aorsf._models.causal import averages, ranking, scores
from tests.support import DATA

GRF = json.loads((DATA / "causal.json").read_text())
ROWS = pd.DataFrame(GRF["x"], columns=["a", "b", "c"]).assign(w=GRF["w"], y=GRF["y"])


@pytest.fixture(params=["plain", "weighted"])
def pair(request, monkeypatch):
    theirs = GRF[request.param]
    design = {"weights": GRF["weights"], "groups": GRF["clusters"]}
    given = {name: theirs[name] for name in ("w_hat", "y_hat")}
    fit = causal_forest(
        ROWS,
        "y ~ .",
        "w",
        n_tree=5,
        seed=1,
        **given,
        **(design if request.param == "weighted" else {}),
    )
    for module in (averages, ranking, scores):
        monkeypatch.setattr(module, "out_of_bag", lambda _: np.array(theirs["effects"]))
    return fit, theirs


def numbers(table):
    return np.squeeze(table[["estimate", "std_error"]].to_numpy())


def test_scores_averages_and_projections(pair):
    fit, theirs = pair
    assert_allclose(fit.get_scores(), theirs["scores"], atol=1e-8)
    assert_allclose(numbers(fit.average_treatment_effect()), theirs["average"])
    assert_allclose(numbers(fit.best_linear_projection("~ a + b")), theirs["projection"], rtol=2e-3)
    with_ones = fit.best_linear_projection(ROWS[["a", "b"]].assign(ones=1))
    assert_allclose(numbers(with_ones), theirs["projection"], rtol=2e-3)
    for sample in ("overlap", "treated"):  # grf normalises these two a little differently.
        estimate, error = numbers(fit.average_treatment_effect(sample))
        assert abs(estimate - theirs[sample][0]) < 0.15 * error
        assert error == pytest.approx(theirs[sample][1], rel=0.12)


def test_calibration_is_grfs(pair):
    fit, theirs = pair
    assert_allclose(numbers(fit.test_calibration()), theirs["calibration"], rtol=2e-3)


def test_rank_weighted_effects(pair):
    fit, theirs = pair
    result = fit.rank_average_treatment_effect("b", q=np.arange(1, 11) / 10)
    assert result.estimates.estimate.item() == pytest.approx(theirs["autoc"][0])
    assert result.estimates.std_error.item() == pytest.approx(theirs["autoc"][1], rel=0.1)
    assert_allclose(result.toc.estimate, theirs["toc"], atol=1e-8)
    qini = fit.rank_average_treatment_effect(ROWS.b[::-1], "QINI")
    assert qini.estimates.estimate.item() == pytest.approx(theirs["qini"])
    tied = fit.rank_average_treatment_effect(ROWS.b.round().to_numpy())
    assert tied.estimates.estimate.item() == pytest.approx(theirs["tied"])
