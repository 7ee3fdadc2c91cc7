"""The promise: what one release saves, every later one opens, whole."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import aorsf
from aorsf._storage import records, values
from tests.storage.examples import Contents, assert_same, example, predictions

DATA = Path(__file__).parents[1] / "data"
FIXTURES = sorted(DATA.glob("format-*/*.aorsf"))


@pytest.mark.parametrize("name", records.FIELDS)
def test_a_record_stores_every_field_of_its_class(name):
    kind = records.CLASSES[name]
    declared = [field.name for field in fields(kind)] if is_dataclass(kind) else kind._fields
    assert set(records.FIELDS[name]) == set(declared)


def test_records_change_only_with_a_new_version_and_a_migration():
    frozen = json.loads((DATA / f"format-{records.VERSION}" / "schema.json").read_text())
    assert {name: " ".join(names) for name, names in records.FIELDS.items()} == frozen["records"]
    assert list(values.KINDS) == frozen["values"]
    assert set(records.MIGRATIONS) == set(range(1, records.VERSION))


def test_the_fixtures_hold_every_record():
    content = b"".join(f.read_bytes() for f in DATA.glob(f"format-{records.VERSION}/*.aorsf"))
    assert [name for name in records.FIELDS if f'"$":"{name}"'.encode() not in content] == []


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


def test_migrations_bring_an_older_file_up_to_date(path, monkeypatch):
    fit = example("tree_classes")
    fit.save(path)
    contents = Contents(path)
    stored = contents.at("")["fields"]
    stored["old_seed"] = stored.pop("seed")

    def rename(model):
        model["fields"]["seed"] = model["fields"].pop("old_seed")
        return model

    monkeypatch.setitem(records.MIGRATIONS, records.VERSION, rename)
    monkeypatch.setattr(records, "VERSION", records.VERSION + 1)
    assert_same(aorsf.load(contents.write(path)), fit)
