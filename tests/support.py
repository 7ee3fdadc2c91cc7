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
from aorsf._core.tree.trees import BY_LEVEL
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
    return all(np.array_equal(ours[name], theirs[name], equal_nan=True) for name in ours)


def in_bag(fit):
    """Rows x trees."""
    return np.unpackbits(fit.in_bag, axis=1, count=fit.n_obs, bitorder="little").T > 0


def terms_by_hand(kind, keys, values, row):
    """A split's term for each column that it reads."""
    entries, terms = list(zip(keys.tolist(), values.tolist(), strict=True)), {}
    if kind == BY_LEVEL:
        (column, otherwise), code = entries[0], row[keys[0]]
        return {column: code if np.isnan(code) else dict(entries[1:]).get(code, otherwise)}
    while entries:
        key, coef = entries.pop(0)
        if key >= 0:
            terms[key] = coef * row[key]
            continue
        (n_levels, if_missing), value = entries.pop(0), row[~key]
        scores = dict(entries.pop(0) for _ in range(n_levels))
        terms[~key] = if_missing if np.isnan(value) else coef * value + scores.get(value, 0)
    return terms


def walk_by_hand(trees, tree, x, negated=None):
    """Each row's leaf, one row and one node at a time.

    `negated(column, value)` says where a term changes sign.
    """
    root, first = trees.first_node[tree], trees.first_entry[tree]
    leaves = []
    for row in x:
        number = 0
        while trees.child[root + number]:
            at = root + number
            run = slice(first + trees.start[at], first + trees.start[at] + trees.count[at])
            terms = terms_by_hand(trees.kind[at], trees.key[run], trees.value[run], row)
            total = sum(
                -term if negated and negated(j, row[j]) else term for j, term in terms.items()
            )
            goes_right = total > trees.cut[at]
            number = trees.missing[at] if np.isnan(total) else trees.child[at] + goes_right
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
        if self.recipe.measure_noise:
            self.recipe.measure_noise(self.node)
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


def tree_score(outcome, weights, rows, predicted):
    weights = weights[rows]
    if outcome.tree_type == "survival":
        return brute_force_c(outcome.time[rows], outcome.status[rows], predicted[:, 0], weights)
    if outcome.tree_type == "classification":
        codes = outcome.codes[rows]
        return np.mean([brute_force_auc(codes == k, predicted[:, k], weights) for k in set(codes)])
    y = outcome.values[rows]
    error = np.average((y - predicted[:, 0]) ** 2, weights=weights)
    return 1 - error / np.cov(y, aweights=weights, ddof=0)


def _perturbed_leaves(fit, tree, kind, column, level):
    (rows, donors), values = donor_rows(fit, tree), fit.training.x[:, column]
    x, known = fit.training.x[rows], ~np.isnan(values)
    if kind == "permute":
        moves = (level is None) | (values[rows] == level) | (values[donors] == level)
        x[moves, column] = values[donors][moves]
    elif fit.design.columns[column].levels:

        def negated(j, code):
            return j == column and not np.isnan(code) and level in (None, code)

        return walk_by_hand(fit.trees, tree, x, negated)
    else:
        mean = np.average(values[known], weights=fit.training.weights[known])
        x[:, column] = 2 * mean - values[rows]
    return walk_by_hand(fit.trees, tree, x)


def importance_by_hand(fit, kind, by_level=False):
    """A plain loop over the trees, and over the columns or the levels of the factors."""
    training, pred_type = fit.training, "risk_sum" if fit.tree_type == "survival" else None
    x, outcome, weights = training.x, training.outcome, training.weights
    by_tree = fit.predict(training.frame(), pred_type=pred_type, pred_aggregate=False)
    by_tree = by_tree.reshape(len(x), len(fit.seeds), -1)
    targets = {column.term: (j, None) for j, column in enumerate(fit.design.columns)}
    if by_level:
        targets = {
            f"{column.name}_{level}": (j, k)
            for j, column in enumerate(fit.design.columns)
            for k, level in enumerate(column.levels or ())
        }
    drops = dict.fromkeys(targets, 0.0)
    for tree in range(len(fit.seeds)):
        value_of = dict(zip(walk_by_hand(fit.trees, tree, x), by_tree[:, tree], strict=True))
        rows, donors = donor_rows(fit, tree)
        assert sorted(rows) == sorted(donors) == list(np.flatnonzero(~in_bag(fit)[:, tree]))
        baseline = tree_score(outcome, weights, rows, by_tree[rows, tree])
        for name, target in targets.items():
            predicted = [value_of[leaf] for leaf in _perturbed_leaves(fit, tree, kind, *target)]
            drops[name] += baseline - tree_score(outcome, weights, rows, np.array(predicted))
    return pd.Series(drops) / len(fit.seeds)


def follow_table(nodes, row):
    """The leaf that `fit.tree(i)`'s coefficients lead a row to."""
    node = 0
    while pd.notna(nodes.at[node, "left"]):
        projection = sum(coef * row[name] for name, coef in nodes.at[node, "coefficients"].items())
        node = nodes.at[node, "left" if projection <= nodes.at[node, "cut"] else "right"]
    return node
