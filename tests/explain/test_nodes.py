import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from aorsf import gbm, orsf, pbc_orsf, penguins, rpart
from tests.support import TASKS, fit_task, follow_table, task


@pytest.mark.parametrize("name", TASKS)
def test_following_the_table_by_hand_reaches_the_predicted_leaf(name):
    fit, (data, _) = fit_task(name, n_tree=3), task(name)
    if "stage" in data:
        data = data.assign(stage=data.stage.cat.codes + 1)
    rows, nodes = pd.get_dummies(data, dtype=float).to_dict("records"), fit.tree(2)
    leaves = [follow_table(nodes, row) for row in rows]
    assert leaves == fit.predict(pred_type="leaf")[2].tolist()
    shown = nodes.filter(regex="prob_" if fit.class_levels else "prediction").loc[leaves]
    assert_allclose(shown, fit.predict(pred_aggregate=False)[:, 2].reshape(len(data), -1))
    assert nodes.at[0, "size"] == nodes.loc[nodes["left"].isna(), "size"].sum() == len(data)
    assert (nodes["depth"][1:].to_numpy() == nodes["depth"][nodes["parent"][1:]] + 1).all()


def test_a_tree_that_is_not_there():
    with pytest.raises(ValueError, match="from 0 to 24"):
        fit_task("survival").tree(25)


def test_rounding_decides_no_row_of_discrete_data():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(0, 5, (400, 4)) * 0.1, columns=list("abcd"))
    fit = orsf(data.assign(y=data.a + data.b - data.c), "y ~ .", n_tree=20, mtry=4, tree_seeds=1)
    leaves = fit.predict(pred_type="leaf")
    for tree in range(20):
        nodes = fit.tree(tree)
        assert [follow_table(nodes, row) for row in data.to_dict("records")] == leaves[
            tree
        ].tolist()


def test_axis_and_factor_rules_read_plainly():
    nodes = rpart(penguins, "species ~ .").tree()
    splits = nodes.dropna(subset="split")
    assert splits["split"].tolist() == [
        "flipper_length_mm < 206.5",
        "bill_length_mm < 43.35",
        "island in {Biscoe}",
    ]
    assert splits["levels_left"].tolist() == [None, None, ["Biscoe"]]
    assert nodes.at[0, "surrogates"][:2] == ["bill_depth_mm >= 16.35", "body_mass_g < 4525"]
    assert nodes.at[0, "missing"] == nodes.at[0, "left"]
    leaves = rpart(penguins, "species ~ .").predict(pred_type="leaf")[0].value_counts()
    assert leaves.to_dict() == nodes.loc[nodes["split"].isna(), "size"].to_dict()
    assert rpart(pbc_orsf, "time ~ stage").tree().at[0, "split"] == "stage in {1, 2, 3}"


@pytest.mark.parametrize(("outcome", "width"), [("body_mass_g", 1), ("sex", 1), ("species", 3)])
def test_boosted_leaves_add_up_to_the_score(outcome, width):
    data = penguins.assign(
        flipper_length_mm=penguins.flipper_length_mm.mask(penguins.index % 5 == 0)
    )
    fit = gbm(data, f"{outcome} ~ .", n_trees=4, interaction_depth=3, seed=1)
    leaves, score = fit.predict(pred_type="leaf"), np.tile(fit.scale.start, (len(data), 1))
    for i in range(4 * width):
        nodes = fit.with_n_trees(1).tree(i)
        score[:, i % width] += nodes.loc[leaves[i], "prediction"].to_numpy()
        assert nodes["parent"].isna().sum() == 1
    assert_allclose(score, fit.predict().to_numpy().reshape(len(data), -1))
