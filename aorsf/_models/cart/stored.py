"""How the model is saved, and checked when it is loaded."""

from dataclasses import fields

import numpy as np

from aorsf._base.model import trees_of
from aorsf._models.cart.control import CartControl
from aorsf._models.cart.parms import SPLITS, Parms, read_loss, read_prior
from aorsf._models.cart.tree import CartTree, Nodes, Splits, as_trees
from aorsf._runtime.arguments import choice, number
from aorsf._storage.archive import require
from aorsf._storage.records import MODEL_FIELDS, Record
from aorsf._storage.tree_checks import LARGEST_RATE, check_one_parent, require_shape, within
lazy from aorsf._models.cart.model import DecisionTree


def records(model: type) -> list[Record]:
    return [
        Record("decision_tree", model, f"{MODEL_FIELDS} control seed cart cptable rules baseline"),
        Record(
            "cart_control",
            CartControl,
            "minsplit minbucket cp maxsurrogate xval maxdepth maxcompete derived",
        ),
        Record("cart_parms", Parms, "split prior loss shrink"),
        Record("cart_tree", CartTree, "nodes splits key value is_rate"),
        Record(
            "cart_nodes",
            Nodes,
            "child majority is_falling gain n_rows weight value risk complexity counts",
        ),
        Record("cart_splits", Splits, "node kind start count cut agreement adjusted"),
    ]


def check(model: DecisionTree) -> None:
    for name, value in model.control.arguments().items():
        if name != "xval":
            number(name, value, -1 if name == "cp" else 0)
    require(set(model.control.derived) <= {"minsplit", "minbucket"}, "a setting is unknown")
    _check_method(model)
    _check_description(model)


def _check_method(model: DecisionTree) -> None:
    rules, classes, is_rate = model.rules, model.response.classes, model.cart.is_rate
    require(
        is_rate == (rules.shrink is not None)
        and (classes is None if is_rate else not model.kind.has_events)
        and (is_rate or not model.design.parsed.offsets)
        and (classes is not None or rules.prior is rules.loss is None)
        and (model.baseline is not None) == model.kind.has_events,
        "the method does not suit the outcome",
    )
    choice("split", rules.split or SPLITS[0], SPLITS)
    if is_rate:
        number("shrink", rules.shrink, 0)
        require(within(model.cart.nodes.value, 0, np.inf), "a node has an impossible rate")
    if model.baseline is not None:
        require_shape("the baseline hazard", model.baseline, len(model.response.event_times) + 1)
        require(within(np.diff(model.baseline, prepend=0), 0, LARGEST_RATE), "a hazard is wrong")
    if classes is not None and rules.prior is not None:
        read_prior(rules.prior, classes.categories)
    if classes is not None and rules.loss is not None:
        read_loss(rules.loss, classes.categories)
    require(np.array_equal(rules.loss, model.response.loss), "the two loss matrices differ")  # type: ignore[arg-type]


def _check_description(model: DecisionTree) -> None:
    """Pruning makes new `Trees` from this description, so it has to give the checked ones."""
    tree, width = model.cart, len(model.class_levels or [0])
    nodes, splits, trees = tree.nodes, tree.splits, trees_of(model)
    for table, n_rows in ((nodes, nodes.child.size), (splits, splits.node.size)):
        for field in fields(table):
            shape = (n_rows, width) if field.name in ("value", "counts") else (n_rows,)
            if (column := getattr(table, field.name)) is not None:
                require_shape(f"the tree's {field.name}", column, *shape)
    require(nodes.counts is not None or not tree.is_rate, "the nodes' events are missing")
    parents = np.flatnonzero(nodes.child)
    left = nodes.child[parents]
    require((left > parents).all() and (left % 2 == 1).all(), "a link of the tree is wrong")
    check_one_parent([[0], left, left + 1], len(nodes.child))
    require(within(nodes.majority, 0, 1), "a majority child does not exist")
    require(np.array_equal(splits.node[splits.is_primary], parents), "a split is at no node")
    require(
        within(splits.count, 1, len(trees.key))
        and splits.count.sum() <= len(trees.key)
        and within(splits.start, 0, len(tree.key)),
        "a split's entries lie outside the tree",
    )
    # Otherwise pruning could keep a node and drop its parent, or make a leaf of no prediction.
    complexity = nodes.complexity
    require(
        (np.maximum(complexity[left], complexity[left + 1]) <= complexity[parents]).all()
        and (complexity[nodes.child == 0] == -np.inf).all(),
        "the tree's complexities are out of order",
    )
    for name, array in as_trees(tree).as_dict().items():
        stored = getattr(trees, name)
        is_same = np.array_equal(array, stored, equal_nan=True)
        if tree.is_rate and name == "value" and array.shape == stored.shape:
            # A log's last digit varies by processor.
            is_same = np.allclose(array, stored, rtol=1e-12, atol=0, equal_nan=True)
        require(is_same, f"the tree's two descriptions differ in {name}")
