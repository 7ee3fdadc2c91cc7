"""A loaded model is the model that was saved."""

import copy
import datetime as dt
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import aorsf
from tests.storage.examples import NAMES, Contents, assert_same, example, predictions, rows

every_model = pytest.mark.parametrize("name", NAMES)


@every_model
def test_every_field_comes_back(name, reload):
    fit = example(name)
    loaded = reload(fit)
    assert_same(replace(fit, training=fit.training and fit.training.shareable()), loaded)
    assert_same(predictions(fit), predictions(loaded))
    assert repr(loaded) == repr(fit)


@every_model
def test_pickle_joblib_and_deepcopy(name, path):
    fit = example(name)
    text = repr(fit)  # This fills a forest's caches.
    copies = [pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)]
    joblib = pytest.importorskip("joblib")
    joblib.dump(fit, path)
    for other in (*copies, joblib.load(path), joblib.load(path, mmap_mode="r")):
        assert_same(predictions(fit), predictions(other))
        assert repr(other) == text


def test_a_new_process_predicts_the_same_bits(tmp_path):
    for name in NAMES:
        aorsf.save(example(name), tmp_path / name)
    script = (
        "import sys, aorsf; from tests.storage.examples import NAMES, predictions\n"
        "for name in NAMES:\n"
        "    print(predictions(aorsf.load(f'{sys.argv[1]}/{name}')).to_numpy().tobytes().hex())"
    )
    root = os.path.dirname(os.path.dirname(aorsf.__file__))
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True, cwd=root)
    assert printed.split() == [predictions(example(n)).to_numpy().tobytes().hex() for n in NAMES]


K = np.arange(60)
DAYS = pd.date_range("2021-10-20", periods=60)
LABELS = {
    "range": pd.RangeIndex(200, 20, -3),
    "unsigned": pd.Index(K.astype("u8") + 2**63),
    "floats": pd.Index((K / 3).astype("f4")),
    "objects": pd.Index(list(map(str, K)), object),
    "text": pd.Index([f'µ "{k}' for k in K]),
    "string": pd.Index(list(map(str, K)), "string"),
    "nullable": pd.Index(K, "UInt8"),
    "days": DAYS,
    "seconds": DAYS.as_unit("s"),
    "zoned": DAYS.tz_localize("Europe/Oslo"),
    "utc": DAYS.tz_localize("UTC"),
    "offset": DAYS.tz_localize(dt.timezone(dt.timedelta(hours=5.5))),
    "dates": pd.Index(DAYS.date),
    "durations": DAYS - DAYS[0],
    "periods": pd.period_range("2020Q1", periods=60, freq="Q"),
    "intervals": pd.interval_range(0, 60),
    "categories": pd.CategoricalIndex(pd.cut(K, 7)),
    "decimals": pd.Index([Decimal(int(k)) / 4 for k in K]),
    "uuids": pd.Index([UUID(int=int(k)) for k in K]),
    "bytes": pd.Index([bytes([k]) for k in K.tolist()]),
    "tuples": pd.Index([(k, "x") for k in K.tolist()], tupleize_cols=False),
    "arrow integers": pd.Index(K, "int32[pyarrow]"),
    "arrow text": pd.Index(list(map(str, K)), pd.ArrowDtype(pa.string())),
    "arrow dates": pd.Index(DAYS.date, "date32[pyarrow]"),
}
ODD = [None, np.nan, pd.NA, pd.NaT, True, 2**70, -np.inf, 1j, np.int8(3), dt.time(1), DAYS[0], "x"]
INDEXES = LABELS | {
    "mixed": pd.Index([*ODD[:-1], dt.datetime(2020, 1, 2, 3)] * 5, object, name=("a", 1)),
    "gaps": pd.Index([None, "a"] * 30),
    "levels": pd.MultiIndex.from_arrays([DAYS, [None, "a"] * 30], names=[None, 3]),
}


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_any_index(index, reload):
    data = rows().set_axis(index)
    fit = aorsf.orsf(data, "kind ~ a + g", n_tree=3)
    loaded = reload(fit)
    assert_same(fit, loaded)
    assert_same(fit.predict(data, oobag=True), loaded.predict(data, oobag=True))


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_any_labels_as_classes_levels_and_subjects(labels, reload):
    factor = pd.Categorical(labels.take(K % 3 * 20))
    data = rows().assign(kind=factor, g=factor[::-1], id=labels.take(K // 2).array)
    fit = aorsf.random_forest(data, "kind ~ a + g", groups="id", ntree=3)
    loaded = reload(fit)
    assert_same(fit, loaded)
    assert_same(fit.predict(data, pred_type="class"), loaded.predict(data, pred_type="class"))


def test_rows_are_recognised_in_another_unit_of_time(reload):
    fit = reload(aorsf.orsf(rows().set_axis(DAYS.as_unit("us")), "y ~ a", n_tree=3))
    predicted = fit.predict(rows().set_axis(DAYS.as_unit("ns")), oobag=True)
    assert_same(predicted.to_numpy(), fit.pred_oobag.to_numpy())


COLUMNS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "dictionary": lambda d: d.astype(
        {"kind": pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))}
    ),
    "objects": lambda d: d.astype(object),
    "sparse": lambda d: d.astype({"dead": "Sparse[int]", "b": "Sparse[float]"}),
    "logical": lambda d: d.assign(b=d.b > 2, dead=d.dead.astype("boolean")),
    "durations": lambda d: d.assign(time=pd.to_timedelta(d.time, "D")),
    "labels": lambda d: d.rename(columns={"b": 3, "g": ("x", 1.5), "kind": DAYS[0]}),
}


@pytest.mark.parametrize("change", COLUMNS.values(), ids=COLUMNS)
def test_any_columns_can_be_fitted_again(change, reload):
    data = change(rows().drop(columns=["start", "cause", "id"]))
    horizon = data.time.iloc[3]
    options = {"n_tree": 3, "na_action": "omit", "oobag_pred_horizon": horizon}
    fit = aorsf.orsf(data, "Surv(time, dead) ~ .", weights=1 + K % 2, **options)
    assert_same(reload(fit).orsf_update().predict(data), fit.predict(data))
    assert_same(reload(fit, data=False).predict(data), fit.predict(data))


def test_a_label_of_an_unknown_class_is_refused_and_the_old_file_stays(path, reload):
    example("tree_classes").save(path)
    before = path.read_bytes()
    fit = aorsf.rpart(rows().set_axis([object() for _ in K]), "y ~ a")
    with pytest.raises(TypeError, match=r"of type object.*data=False"):
        fit.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
    assert reload(fit, data=False).n_obs == 60


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_saving_again_keeps_a_file_private(path):
    path.touch(0o600)
    example("tree_classes").save(path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_bad_arguments(path):
    with pytest.raises(TypeError, match="must be a model"):
        aorsf.save(path, example("tree_classes"))
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        example("tree_classes").save(path / "inner")
    with pytest.raises(FileNotFoundError):
        aorsf.load(path)
    with pytest.raises(ValueError, match="untrained"):
        example("oblique_untrained").save(path, data=False)


def test_a_users_functions_are_left_out_with_a_warning(reload):
    def closeness(y, w, s):
        return -np.abs(y - s).mean()

    control = aorsf.orsf_control_regression(lambda x, y, w: x.T @ y)
    options = {"n_tree": 3, "importance": "negate", "oobag_fun": closeness}
    fit = aorsf.orsf(rows(), "y ~ a + b", control=control, **options)
    with pytest.warns(UserWarning, match="'closeness', '<lambda>' was not saved"):
        loaded = reload(fit)
    assert_same(predictions(reload(loaded)), predictions(fit))
    assert_same(loaded.orsf_vi(), fit.orsf_vi())
    assert repr(loaded) == repr(fit)
    with pytest.raises(ValueError, match=r"closeness\(\), which was not saved"):
        loaded.orsf_vi_permute()
    with pytest.raises(ValueError, match=r"<lambda>\(\), which was not saved"):
        loaded.orsf_update()
    assert_same(loaded.orsf_update(control=control, oobag_fun=closeness), fit)


def test_a_number_that_was_coarsened_leaves_no_values_behind(path):
    data = aorsf.pbc_orsf
    aorsf.orsf(data, "time ~ bili + factor(age > 60)", n_tree=3).save(path, data=False)
    assert sum(repr(age).encode() in path.read_bytes() for age in data.age.tolist()) <= 5


def test_unused_columns_are_not_stored(path):
    data = rows()[["y", "a"]].assign(note="confidential", salary=123456.789)
    aorsf.orsf(data, "y ~ a", n_tree=3).save(path)
    assert b"salary" not in path.read_bytes()
    aorsf.orsf(data, "y ~ . - note - salary", n_tree=3).save(path)
    assert aorsf.load(path).orsf_update("~ . - salary").n_tree == 3
    content = path.read_bytes()
    assert data.y.to_numpy().tobytes() in content
    assert b"confidential" not in content
    assert np.float64(123456.789).tobytes() not in content


@pytest.mark.parametrize("name", [name for name in NAMES if "untrained" not in name])
def test_without_data(name, path, reload):
    fit = example(name)
    before = copy.deepcopy(fit)
    loaded = reload(fit, data=False)
    assert_same(fit, before)
    assert b"person" not in path.read_bytes()
    assert f'"shape":[{fit.n_obs}'.encode() not in path.read_bytes()
    assert (loaded.training, loaded.in_bag, loaded.n_obs) == (None, None, fit.n_obs)
    assert getattr(loaded, "pred_oobag", None) is None
    assert getattr(loaded, "test_rows", None) is None
    assert_same(predictions(fit), predictions(loaded))
    assert repr(loaded).splitlines()[:5] == repr(fit).splitlines()[:5]
    new, spec = rows().dropna(), aorsf.pred_spec_auto(fit.design.variables[0].name)
    assert_same(fit.orsf_pd_new(spec, new), loaded.orsf_pd_new(spec, new))
    with pytest.raises(ValueError, match="save it with data=True"):
        loaded.predict()
    with pytest.raises(ValueError, match="data=False" if fit.is_bagged else "no bags"):
        loaded.predict(new, oobag=True)


def test_without_data_no_row_keeps_its_fold_or_stratum(reload):
    assert reload(example("tree_numbers"), data=False).control.xval == 3
    forest = reload(example("forest_classes"), data=False)
    assert forest.settings.strata is None
    for name in ("oob_times", "confusion"):
        with pytest.raises(ValueError, match="data="):
            getattr(forest, name)


def test_the_default_forest_is_small(path):
    aorsf.orsf(aorsf.pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1).save(path)
    assert path.stat().st_size < 1_500_000


def test_a_wide_model_comes_back_and_its_damage_is_found(tmp_path):
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 150))).add_prefix("x")
    wide = wide.assign(g=list("abc") * 20, flag=wide.x1 > 0, y=wide.x0 + wide.x2)
    fit = aorsf.orsf(wide, "y ~ . + g:x3 + poly(x4, 2)", n_tree=5, tree_seeds=1)
    fit.save(path := tmp_path / "wide")
    assert_same(aorsf.load(path), fit)
    for field, damage in {
        "design.variables.ordered": lambda values: values.__setitem__(7, "yes"),
        "design.variables.name": lambda values: values.pop(),
        "design.parsed.terms": lambda node: node["lengths"].__setitem__(0, 2),
    }.items():
        damage((contents := Contents(path)).at(field))
        with pytest.raises(ValueError, match="Cannot load"):
            aorsf.load(contents.write(tmp_path / "damaged"))
