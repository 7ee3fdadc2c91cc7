import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from aorsf import orsf
from tests.support import TASKS, fit_task, task


def follow(nodes, row):
    node = 0
    while pd.notna(nodes.at[node, "left"]):
        projection = sum(coef * row[name] for name, coef in nodes.at[node, "coefficients"].items())
        node = nodes.at[node, "left" if projection <= nodes.at[node, "cut"] else "right"]
    return node


@pytest.mark.parametrize("name", TASKS)
def test_following_the_table_by_hand_reaches_the_predicted_leaf(name):
    fit, (data, _) = fit_task(name, n_tree=3), task(name)
    if "stage" in data:
        data = data.assign(stage=data.stage.cat.codes + 1)
    rows, nodes = pd.get_dummies(data, dtype=float).to_dict("records"), fit.tree(2)
    leaves = [follow(nodes, row) for row in rows]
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
        assert [follow(nodes, row) for row in data.to_dict("records")] == leaves[tree].tolist()
