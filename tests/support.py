"""Data, reference figures and slow, plain implementations that several test files share."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aorsf
from aorsf._base.growing.growth import add_study_design, new_sample
from aorsf._core.oblique.state import ObliqueNode
from aorsf._core.tree.state import Bagging
from aorsf._core.tree.workspace import new_node
from aorsf._design.ordering import order_rows
from aorsf._models.oblique import recipe as oblique_recipe

DATA = Path(__file__).parent / "data"
R_AORSF = json.loads((DATA / "r_aorsf.json").read_text())
R_KERNELS = json.loads((DATA / "kernels.json").read_text())

UNSPLIT = pytest.mark.filterwarnings("ignore:No tree has a split")
PBC = "Surv(time, status) ~ . - id"
TASKS = {
    "survival": ("pbc_orsf", PBC),
    "binary": ("penguins", "sex ~ ."),
    "multiclass": ("penguins", "species ~ ."),
    "regression": ("penguins", "bill_length_mm ~ ."),
}
FORMULAS = {"survival": "Surv(time, status) ~ .", "classification": "y ~ .", "regression": "y ~ ."}


def task(name):
    dataset, formula = TASKS[name]
    return getattr(aorsf, dataset), formula


def fit_task(name, **settings):
    return aorsf.orsf(*task(name), **{"n_tree": 25, "tree_seeds": 1, **settings})


def simulate(tree_type, n_rows, n_columns=5, seed=0, signal=lambda x: 1.5 * x[:, 0] - x[:, 1]):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, n_columns))
    data, eta = (
        pd.DataFrame(x, columns=[f"x{j}" for j in range(n_columns)]),
        signal(x) + np.zeros(n_rows),
    )
    if tree_type == "survival":
        event, censor = rng.exponential(50 * np.exp(-eta)), rng.uniform(0, 150, n_rows)
        return data.assign(time=np.ceil(np.minimum(event, censor)), status=(event <= censor) * 1)
    if tree_type == "classification":
        return data.assign(y=(eta + rng.logistic(size=n_rows) > 0) * 1)
    return data.assign(y=eta + rng.normal(size=n_rows))


def oob_stat(fit):
    return fit.eval_oobag.stat_values[-1, 0]


def same_trees(first, second):
    ours, theirs = first.trees.as_dict(), second.trees.as_dict()
    return all(np.array_equal(ours[name], theirs[name]) for name in ours)


def in_bag(fit):
    """Rows x trees."""
    return np.unpackbits(fit.in_bag, axis=1, count=fit.n_obs, bitorder="little").T > 0


def walk_by_hand(trees, tree, x):
    """Each row's leaf, one row and one node at a time."""
    root, first = trees.first_node[tree], trees.first_entry[tree]
    leaves = []
    for row in x:
        number = 0
        while trees.child[root + number]:
            at = root + number
            terms = slice(first + trees.start[at], first + trees.start[at] + trees.count[at])
            number = trees.child[at] + (row[trees.key[terms]] @ trees.value[terms] > trees.cut[at])
        leaves.append(number)
    return np.array(leaves)


def brute_force_c(time, status, risk, weights):
    is_pair = (status[:, None] == 1) & (
        (time[:, None] < time) | ((time[:, None] == time) & (status == 0))
    )
    pair_weights = is_pair * np.outer(weights, weights)
    agrees = (risk[:, None] > risk) + 0.5 * (risk[:, None] == risk)
    return (pair_weights * agrees).sum() / pair_weights.sum()


def brute_force_auc(is_case, score, weights):
    return brute_force_c(1 - 1 * is_case, 1 * is_case, score, weights)


class Root:
    """A node that holds every row at exactly its given weight, for running single steps."""

    def __init__(self, data, formula, weights=None, **settings):
        fit = aorsf.orsf(data, formula, weights=weights, no_fit=True, **settings)
        training, ordering = fit.training, order_rows(fit.training.outcome)
        self.rows, self.n_columns = ordering.rows, training.x.shape[1]
        self.n_rows, self.fit = len(self.rows), fit
        oblique = oblique_recipe.new_oblique(fit.settings, training)
        oblique.mtry = self.n_columns
        self.recipe = oblique_recipe.new_recipe(fit.settings, fit.response, fit.design)
        limits = oblique_recipe.new_limits(fit.settings)
        sample = new_sample(training, ordering, ordering.rows)
        add_study_design(sample, training.outcome, ordering, fit.response)
        node = self.node = new_node(ObliqueNode, sample, Bagging(), limits, self.recipe)
        oblique_recipe.new_workspace(fit.settings, fit.response, fit.design, node, oblique)
        node.cuts.n_wanted = oblique.n_split
        node.n_rows = self.n_rows
        node.bag.order[: self.n_rows] = np.arange(self.n_rows)
        node.bag.weight[: self.n_rows] = ordering.signed(training.weights)
        self.recipe.open_node(node)

    def direction(self):
        model, m = self.node.model, self.n_columns
        model.n_columns, model.columns[:m] = m, np.arange(m)
        if self.recipe.start_model:
            self.recipe.start_model(self.node)
        self.recipe.find_direction(self.node)
        return model.coef[:m].copy(), model.variance[:m].copy()

    def project(self, projection):
        if self.recipe.prepare_rule:
            self.recipe.prepare_rule(self.node)
        self.node.projection[: self.n_rows] = np.asarray(projection)[self.rows]

    def scores(self, projection, cuts):
        self.project(projection)
        self.node.cuts.value[: len(cuts)] = cuts
        self.recipe.score_cuts(self.node)
        return self.node.cuts.score[: len(cuts)].copy()

    def leaf(self):
        self.recipe.write_leaf(self.node)
        out, count = self.node.batch.out, self.node.n_written
        return out.key[:count].copy(), out.value[:count].copy()


def donor_rows(fit, tree):
    """A tree's out-of-bag rows, and those that its permutation swaps in, by SplitMix64."""

    def advance(state):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            z = (z ^ (z >> shift)) * factor % 2**64
        return state, z ^ (z >> 31)

    rows = order_rows(fit.training.outcome).rows
    rows, (_, state) = rows[~in_bag(fit)[rows, tree]], advance(~int(fit.seeds[tree]))
    donors = rows.copy()
    for place in range(len(rows)):
        state, drawn = advance(state)
        other = (drawn >> 32) * (place + 1) >> 32
        donors[[place, other]] = donors[[other, place]]
    return rows, donors
