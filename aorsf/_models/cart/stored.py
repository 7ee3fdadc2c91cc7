"""How the model is saved, and checked when it is loaded."""

from dataclasses import asdict, fields

import numpy as np

from aorsf._base.model import trees_of
from aorsf._models.cart.growing import CartControl
from aorsf._models.cart.tree import CartTree, Nodes, Splits, as_trees
from aorsf._runtime.arguments import number
from aorsf._storage.archive import require
from aorsf._storage.records import MODEL_FIELDS, Record
from aorsf._storage.tree_checks import check_one_parent, require_shape, within
lazy from aorsf._models.cart.model import DecisionTree


def records(model: type) -> list[Record]:
    return [
        Record("decision_tree", model, f"{MODEL_FIELDS} control seed cart cptable"),
        Record("cart_control", CartControl, "minsplit minbucket cp maxsurrogate xval maxdepth"),
        Record("cart_tree", CartTree, "nodes splits key value"),
        Record(
            "cart_nodes",
            Nodes,
            "child majority is_falling gain n_rows weight value risk complexity",
        ),
        Record("cart_splits", Splits, "node kind start count cut agreement adjusted"),
    ]


def check(model: DecisionTree) -> None:
    require(not model.kind.has_events, "a single tree has no survival outcome")
    for name, value in asdict(model.control).items():
        if name != "xval":
            number(name, value, -1 if name == "cp" else 0)
    _check_description(model)


def _check_description(model: DecisionTree) -> None:
    """Pruning makes new `Trees` from this description, so it has to give the checked ones."""
    tree, width = model.cart, len(model.class_levels or [0])
    nodes, splits, trees = tree.nodes, tree.splits, trees_of(model)
    for table, n_rows in ((nodes, nodes.child.size), (splits, splits.node.size)):
        for field in fields(table):
            shape = (n_rows, width) if field.name == "value" else (n_rows,)
            require_shape(f"the tree's {field.name}", getattr(table, field.name), *shape)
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
        is_same = np.array_equal(array, getattr(trees, name), equal_nan=True)
        require(is_same, f"the tree's two descriptions differ in {name}")
