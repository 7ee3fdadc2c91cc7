"""The promise: what one release saves, every later one opens, whole."""

import json
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import aorsf
from aorsf._storage import records
from tests.storage.examples import RECORDS, Contents, assert_same, example, predictions, schema

DATA = Path(__file__).parents[1] / "data"
FIXTURES = sorted(DATA.glob("format-*/*.aorsf"))


@pytest.mark.parametrize("name", RECORDS)
def test_a_record_stores_every_field_of_its_class(name):
    kind = RECORDS[name].kind
    declared = [field.name for field in fields(kind)] if is_dataclass(kind) else kind._fields
    assert set(RECORDS[name].attributes.values()) == set(declared)


def test_records_change_only_with_a_new_version():
    frozen = json.loads((DATA / f"format-{records.VERSION}" / "schema.json").read_text())
    assert schema() == frozen


def test_the_fixtures_hold_every_record():
    content = b"".join(f.read_bytes() for f in DATA.glob(f"format-{records.VERSION}/*.aorsf"))
    assert [name for name in RECORDS if f'"$":"{name}"'.encode() not in content] == []


@pytest.mark.parametrize("file", FIXTURES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_an_old_file_opens(file, reload):
    expected = json.loads((file.parent / "expected.json").read_text())[file.stem]
    fit = aorsf.load(file)
    assert type(fit).__name__ == expected["class"]
    assert repr(reload(fit)) == repr(fit)
    if fit.trees is None:  # A later release may grow other trees.
        assert fit.orsf_train().predict().shape == (fit.n_obs, 1)
    else:
        assert_allclose(predictions(fit), expected["predictions"], rtol=1e-12, atol=1e-12)


def test_an_attribute_can_have_another_name_in_the_file(path, monkeypatch):
    fit = example("tree_classes")
    model, *others = fit.records()
    renamed = replace(model, fields=model.fields.replace(" seed", " first_seed=seed"))
    monkeypatch.setattr(type(fit), "records", lambda *_: [renamed, *others])
    fit.save(path)
    assert Contents(path).at("")["fields"]["first_seed"] == fit.seed
    assert_same(aorsf.load(path), fit)


def test_an_upgrade_applies_to_older_files_alone(path, monkeypatch):
    fit = example("tree_classes")
    fit.save(path)
    model, *others = fit.records()
    upgrades = {records.VERSION: lambda stored: stored | {"seed": stored["seed"] + 1}}
    monkeypatch.setattr(
        type(fit), "records", lambda *_: [replace(model, upgrades=upgrades), *others]
    )
    monkeypatch.setattr(records, "VERSION", records.VERSION + 1)
    upgraded = aorsf.load(path)
    upgraded.save(path)
    assert upgraded.seed == aorsf.load(path).seed == fit.seed + 1


def test_learned_transformations_are_stored_under_our_own_names():
    formula = "body_mass_g ~ scale(year) + poly(bill_depth_mm, 2) + bs(bill_length_mm, df=4)"
    states = aorsf.orsf(aorsf.penguins, formula, n_tree=1).design.states.values()
    assert {key for state in states for key in state} == {
        "centre",
        "spread",
        "centres",
        "squared_norms",
        "degree",
        "lowest",
        "highest",
        "knots",
    }


def test_a_file_is_checked_by_its_own_links_and_not_by_what_its_model_can_do(monkeypatch):
    monkeypatch.setattr(
        aorsf.ObliqueForest, "style", aorsf.ObliqueForest.style._replace(routes_missing=True)
    )
    assert aorsf.load(DATA / "format-1" / "oblique_survival.aorsf").n_tree > 0
