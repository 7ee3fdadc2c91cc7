"""A damaged file gives a clear error or a safe model.

With NUMBA_BOUNDSCHECK=1, as in CI, a kernel that strays raises IndexError.
"""

import pickle
import struct
import warnings
import zipfile
from contextlib import suppress

import numpy as np
import pytest

import aorsf
from tests.storage.examples import NAMES, Contents, assert_same, example, predictions, rows


def opened(name, path):
    example(name).save(path)
    return Contents(path)


def test_a_truncated_or_foreign_file(path):
    example("tree_classes").save(path)
    whole = path.read_bytes()
    for content in (b"", whole[:30], whole[: len(whole) // 2], whole[:-1], pickle.dumps([1])):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cut short, altered, or not a saved model"):
            aorsf.load(path)
    with path.open("wb") as file:
        np.savez(file, x=[1])
    with pytest.raises(ValueError, match=r"lacks model\.json"):
        aorsf.load(path)


def test_a_flipped_bit_is_noticed_or_changes_nothing(path):
    fit, rng, n_refused = example("oblique_survival"), np.random.default_rng(0), 0
    fit.save(path)
    whole = path.read_bytes()
    for place in rng.integers(len(whole), size=200):
        content = bytearray(whole)
        content[place] ^= 1 << rng.integers(8)
        path.write_bytes(content)
        try:
            assert_same(aorsf.load(path), fit)
        except ValueError as error:
            n_refused += str(error).startswith("Cannot load")
    assert n_refused > 150


def test_a_newer_file(path):
    contents = opened("tree_classes", path)
    contents.document["version"] += 1
    with pytest.raises(ValueError, match="Upgrade aorsf"):
        aorsf.load(contents.write(path))


def test_an_oversized_file(path, monkeypatch):
    contents = opened("tree_classes", path)
    whole = bytearray(path.read_bytes())
    with monkeypatch.context() as patch:
        patch.setattr("aorsf._runtime.arguments.usable_memory", lambda: 100)
        with pytest.raises(ValueError, match="this machine has"):
            aorsf.load(path)
    struct.pack_into("<I", whole, whole.rindex(b"PK\1\2") + 24, 2**31)
    path.write_bytes(whole)
    with pytest.raises(ValueError, match=r"declares 2,147,.* bytes but has"):
        aorsf.load(path)
    with pytest.raises(ValueError, match="compressed"):
        aorsf.load(contents.write(path, zipfile.ZIP_DEFLATED))
    contents.at("trees.cut")["shape"] = [10**12]
    with pytest.raises(ValueError, match="declares the shape"):
        aorsf.load(contents.write(path))


@pytest.mark.parametrize(
    ("record", "change", "message"),
    [
        ("design.parsed.atoms.0", {"kind": "call", "value": "eval"}, r"cannot call eval\(\)"),
        ("design.parsed.outcome.0", {"kind": "operator", "value": "$"}, "the operator"),
        ("design.parsed.atoms.0", {"kind": "lambda"}, "unknown 'lambda'"),
        ("design.columns.0.parts.0", {"atom": 9}, "coding is unknown"),
        ("settings", {"mtry": 99}, "mtry"),
        ("settings", {"n_split": -1}, "n_split"),
        ("settings.control", {"method": "os.system"}, "method must be"),
        ("response", {"cause": 1}, "cause does not exist"),
        ("", {"seeds": "none"}, "seeds has the wrong type"),
        ("", {"extra": 1}, "extra"),
        ("", {"importance": {"$": "os.system", "parts": []}}, "unknown kind of value"),
    ],
)
def test_a_bad_field(record, change, message, path):
    contents = opened("oblique_survival", path)
    contents.at(record)["fields"].update(change)
    with pytest.raises(ValueError, match=message):
        aorsf.load(contents.write(path))


def test_an_array_cannot_hold_objects(path):
    contents = opened("oblique_survival", path)
    contents.at("trees.cut").update(dtype="|O", stored="|O")
    with pytest.raises(ValueError, match="cannot be stored"):
        aorsf.load(contents.write(path))


@pytest.mark.parametrize(
    ("name", "field", "place", "value", "message"),
    [
        ("oblique_survival", "trees.first_node", 1, 0, "first_node"),
        ("oblique_survival", "trees.child", 0, 999, "out of its tree"),
        ("oblique_survival", "trees.child", 0, -1, "leads back"),
        ("forest_classes", "trees.child", 0, 3, "one parent"),
        ("oblique_survival", "trees.missing", 0, 1, "missing values"),
        ("oblique_survival", "trees.start", 0, 9999, "outside its tree"),
        ("oblique_survival", "trees.key", 0, 4, "column that does not exist"),
        ("oblique_survival", "trees.key", -1, 999, "unknown time"),
        ("oblique_survival", "trees.key", -1, -1, "unknown time"),
        ("oblique_survival", "trees.value", -1, np.nan, "impossible hazard"),
        ("oblique_causes", "trees.key", -1, -1, "out of order"),
        ("oblique_causes", "response.baseline", -1, -1, "does not rise"),
        ("oblique_causes", "training.outcome.status", 0, 3, "status"),
        ("oblique_grouped", "training.subjects.codes", 0, 30, "subject"),
        ("forest_classes", "trees.key", -1, 3, "class that does not exist"),
        ("forest_classes", "training.outcome.codes", 0, -1, "class of a row"),
        ("forest_classes", "training.x", 2, 3, "level that does not exist"),
        ("boosted_classes", "trees.missing", 0, 0, "missing values"),
        ("tree_classes", "cart.splits.cut", 0, 99, "two descriptions"),
    ],
)
def test_a_bad_index(name, field, place, value, message, path):
    contents = opened(name, path)
    values = contents.array(contents.at(field))
    values.flat[place] = value
    contents.set_array(contents.at(field), values)
    with pytest.raises(ValueError, match=message):
        aorsf.load(contents.write(path))


@pytest.mark.parametrize(
    ("offset", "value", "message"),
    [
        (0, -99, "column that does not exist"),
        (1, 99, "tables overlap"),
        (2, 99, "level that does not exist"),
        (3, 0, "levels are out of order"),
    ],
)
def test_a_bad_table_of_levels(offset, value, message, path):
    contents = opened("oblique_routed", path)
    keys = contents.array(contents.at("trees.key"))
    keys[np.flatnonzero((keys[:-1] < 0) & (keys[1:] > 3))[0] + offset] = value
    contents.set_array(contents.at("trees.key"), keys)
    with pytest.raises(ValueError, match=message):
        aorsf.load(contents.write(path))


def places_in(node):
    """Yield every (container, key) of a JSON tree."""
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from places_in(child)


def mutate(contents, rng):
    def one_of(items):
        return items[rng.integers(len(items))]

    places = list(places_in(contents.document["model"]))
    how = rng.random()
    if how < 0.25:
        node, key = one_of([(n, k) for n, k in places if "fields" in n or type(n[k]) is int])
        if isinstance(node[key], dict):
            node[key][one_of(list(node[key]))] = one_of([None, 0, -1, 7, [], "x", True])
        elif type(node[key]) is int:
            node[key] += one_of([-1, 1, 9])
        return
    node = one_of([node for node, key in places if key == "member" and all(node["shape"])])
    values = contents.array(node)
    if how < 0.35:
        values = one_of([values[:-1], values[..., 1:], values.T, values[None], values.repeat(2, 0)])
    else:
        place = rng.integers(values.size)
        old = float(values.flat[place])
        odd = [np.nan, np.inf, 1e300] if values.dtype.kind == "f" else [2**31 - 1, -(2**31), 255]
        values.flat[place] = np.array(one_of([0, -1, old + 1, old - 1, -old - 1, *odd])).astype(
            values.dtype
        )
    contents.set_array(node, values)


def uses_of(fit):
    """Between them, these run every kernel that takes a loaded model."""
    new, name = rows(), fit.design.variables[0].name
    yield lambda: predictions(fit)
    yield lambda: (repr(fit), fit.tree(), fit.predict(new), fit.predict())
    yield lambda: fit.orsf_pd_inb(aorsf.pred_spec_auto(name))
    yield lambda: fit.predict(new, n_trees=1)
    if fit.tree_type == "survival":
        yield lambda: [fit.predict(new, pred_type=kind) for kind in ("time", "mort", "chf")]
        yield lambda: fit.predict(new, pred_start=3)
    if hasattr(fit, "orsf_vi"):
        yield lambda: (fit.predict(oobag=True), fit.orsf_vi_permute())
    if isinstance(fit, aorsf.ObliqueForest):
        yield fit.orsf_train
    if isinstance(fit, aorsf.RandomForest):
        yield lambda: fit.read_forest(new)
    if isinstance(fit, aorsf.DecisionTree):
        yield lambda: fit.prune(0.1).predict(new)


@pytest.mark.parametrize("name", NAMES)
def test_a_mutated_file_is_refused_or_safe(name, path, tmp_path):
    example(name).save(path)
    rng, n_refused, n_used = np.random.default_rng(NAMES.index(name)), 0, 0
    for turn in range(200):
        if turn >= 40 and min(n_refused, n_used) > 5:
            break
        mutate(contents := Contents(path), rng)
        try:
            fit = aorsf.load(contents.write(tmp_path / "mutant"))
        except ValueError as error:
            assert str(error).startswith("Cannot load")
            n_refused += 1
            continue
        for use in uses_of(fit):
            with suppress(ValueError, TypeError), warnings.catch_warnings(action="ignore"):
                use()
                n_used += 1
    assert n_refused > 5 and n_used > 5
