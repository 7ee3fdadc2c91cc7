from itertools import combinations

import pandas as pd
import pytest

from aorsf import plot


def test_three_branches_are_labelled_and_in_order():
    nodes = pd.DataFrame(
        {
            "parent": pd.array([None, 0, 0, 0], "Int64"),
            "left": pd.array([1, None, None, None], "Int64"),
            "right": pd.array([2, None, None, None], "Int64"),
            "missing": pd.array([3, None, None, None], "Int64"),
            "depth": [0, 1, 1, 1],
            "split": ["$a$ <= 2", None, None, None],
            "size": [9, 2, 3, 4],
            "prediction": [0.5, 0.12345, 0.25, 4321.2],
        }
    )
    x = {text.get_text(): text.get_position()[0] for text in plot.tree(nodes).texts}
    assert (
        x["yes"] == x["Leaf 1\n0.123\nn = 2"] < x["no"] == x["Leaf 2\n0.25\nn = 3"] < x["missing"]
    )
    assert x["missing"] == x["Leaf 3\n4321\nn = 4"]
    assert x["\\$a\\$ <= 2\nn = 9"] == pytest.approx(x["no"])


@pytest.mark.parametrize("name", ["survival", "multiclass", "regression"])
def test_rules_are_whole_and_do_not_overlap(fits, name):
    nodes, ax = fits[name].tree(1), plot.tree(fits[name], 1)
    ax.figure.canvas.draw()
    captions = " ".join(text.get_text().replace("\n", " ") for text in ax.texts)
    assert all(rule in captions for rule in nodes.split[nodes.depth < 3].dropna())
    assert captions.count("n = ") == (nodes.depth <= 3).sum()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_leaves_have_the_numbers_that_predict_reports(fits):
    fit = fits["multiclass"]
    first_lines = [text.get_text().split("\n")[0] for text in plot.tree(fit, max_depth=None).texts]
    reached = fit.predict(fit.training.frame(), pred_type="leaf", pred_aggregate=False)[:, 0]
    assert {one for one in first_lines if "Leaf" in one} == {f"Leaf {k:.0f}" for k in reached}
