import pytest
from numpy.testing import assert_allclose

from aorsf import gbm, penguins, plot, rpart

AXES = ("bill_length_mm", "flipper_length_mm")


def test_the_points_are_the_table_and_the_line_is_one_error_above_the_best():
    fit = rpart(penguins, "body_mass_g ~ .", cp=0.002, seed=1)
    lines, best = plot.cp(fit).lines, fit.cptable.loc[fit.cptable["xerror"].idxmin()]
    assert_allclose(lines[0].get_ydata().astype(float), fit.cptable["xerror"])
    assert_allclose(lines[-1].get_ydata(), best["xerror"] + best["xstd"])
    with pytest.raises(ValueError, match="xval"):
        plot.cp(rpart(penguins, "sex ~ .", xval=0))


@pytest.mark.parametrize("has_gaps", [False, True])
def test_a_boosted_tree_shows_the_missing_branch_only_if_it_has_rows(has_gaps):
    data = penguins.assign(x=penguins["flipper_length_mm"].mask(has_gaps & (penguins.index < 60)))
    texts = [text.get_text() for text in plot.tree(gbm(data, "body_mass_g ~ x", seed=1)).texts]
    assert ("missing" in texts) == has_gaps


@pytest.mark.parametrize(("model", "depth"), [(rpart, 1), (gbm, None)])
def test_one_split_gives_a_surface_of_two_values(model, depth):
    data = penguins.assign(bill_length_mm=penguins["bill_length_mm"].mask(penguins.index < 9))
    fit = model(data, f"body_mass_g ~ {' + '.join(AXES)}", seed=1)
    ax = plot.decision_surface(fit, *AXES, tree=0, max_depth=depth, resolution=20)
    nodes = fit.tree(0)
    children = nodes.loc[[nodes.at[0, "left"], nodes.at[0, "right"]], "prediction"]
    assert set(ax.collections[0].get_array().ravel().tolist()) == set(children)
