import numpy as np
import pandas as pd
import pytest

from aorsf._design import data_and_formula, prepare
from aorsf._runtime.arguments import nearest


def names(training):
    return [column.name for column in training.design.columns]


@pytest.mark.parametrize(
    "left",
    ["time + status", "survival::Surv(time = time, event = status)", "Surv (event=status, time)"],
)
def test_spellings_of_a_survival_outcome_agree(pbc, assert_same, left):
    usual = prepare(pbc, "Surv(time, status) ~ . - id")
    assert_same(prepare(pbc, f"{left} ~ . - id"), usual)
    assert (usual.x.shape, len(usual.design.variables)) == ((276, 17), 17)


@pytest.mark.parametrize("name", ["os.time", "C", "scale", "class", "lag"])
def test_the_outcome_never_becomes_a_predictor(small, name):
    data = small.rename(columns={"y": name})
    assert names(prepare(data, f"{name} ~ .")) == ["a", "b", "g"]
    data["os.event"] = 1
    assert names(prepare(data, f"Surv({name}, os.event) ~ .")) == ["a", "b", "g"]


@pytest.mark.parametrize(
    ("label", "written"),
    [(n, n) for n in ["alk.phos", "lambda", "µg", "log", "I", "Intercept", "a0"]]
    + [(n, f"`{n}`") for n in ["wt loss", "HLA-A", "a~b", "TRUE", ".", 1, 7]]
    + [("a`b", r"`a\`b`")],
)
def test_awkward_names(small, label, written):
    data = small[["y", "a", "b"]].rename(columns={"a": label})
    assert names(prepare(data, "y ~ .")) == [label, "b"]
    assert names(prepare(data, f"y ~ . - {written}")) == ["b"]
    training = prepare(data, f"y ~ {written} + log({written}) + {written}:b")
    assert names(training) == [label, f"log({written})", f"{label}:b"]
    assert training.design.columns[1].variables == (label,)
    np.testing.assert_allclose(training.x, np.c_[small.a, np.log(small.a), small.a * small.b])
    np.testing.assert_array_equal(training.design.encode(data).x, training.x)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("sqrt(a)", np.sqrt([1, 2, 4, 7, 11, 2])),
        ("np.log(a)", np.log([1, 2, 4, 7, 11, 2])),
        ("log (a, base = 2)", np.log2([1, 2, 4, 7, 11, 2])),
        ("I(a^2)", [1, 4, 16, 49, 121, 4]),
        ("I(-b^2 + 2^3^2)", [503, 511, 508, 511, 503, 503]),
        ("I(a %% 2 + a %/% 4)", [1, 0, 1, 2, 3, 0]),
        ("I(a > 1 & b < 3 | !a != 11)", [0, 1, 1, 1, 1, 0]),
        ("I(g %in% c('u', \"w\"))", [0, 1, 1, 1, 0, 1]),
        ("I(a %in% c(2, 7))", [0, 1, 0, 1, 0, 1]),
        ("I(a %in% c('2', '7'))", [0, 1, 0, 1, 0, 1]),
        ("ifelse(g == 'u', a, -1)", [-1, 2, -1, 7, -1, 2]),
        ("ifelse(a > 3, 'late', 'early')", [0, 0, 1, 1, 1, 0]),
        ("pmin(a, b)", [1, 1, 2, 1, 3, 2]),
        ("round(a / 3, 1)", [0.3, 0.7, 1.3, 2.3, 3.7, 0.7]),
        ("I(a - mean(a))", [-3.5, -2.5, -0.5, 2.5, 6.5, -2.5]),
        ("scale(a)", np.array([-3.5, -2.5, -0.5, 2.5, 6.5, -2.5]) / np.sqrt(14.7)),
        ("ordered(g, levels = c('w', 'v', 'u'))", [2, 3, 1, 3, 2, 3]),
        ("I(ordered(g) >= 'v')", [1, 0, 1, 0, 1, 0]),
        ("as.numeric(factor(a))", [1, 2, 3, 4, 5, 2]),
        ("a:b", [3, 2, 8, 7, 33, 6]),
    ],
)
def test_transforms_have_rs_meaning(small, term, expected):
    training = prepare(small.astype({"a": int}), f"y ~ {term}")
    np.testing.assert_allclose(training.x, np.c_[expected])
    np.testing.assert_array_equal(training.design.encode(small.iloc[[3]]).x, training.x[[3]])


def test_bases_equal_rs(small):
    linear = [-0.4923659639, -0.3692744729, -0.123091491, 0.246182982, 0.7385489459]
    square = [0.4759972968, 0.0793328828, -0.4495530025, -0.5817744739, 0.4759972968]
    np.testing.assert_allclose(prepare(small[:5], "y ~ poly(a, 2)").x, np.c_[linear, square])
    spline = prepare(small[:5], "y ~ splines::bs(a, df = 4)").x[1]
    np.testing.assert_allclose(spline, [0.6181481481, 0.0822222222, 0.0033333333, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("(a + b)^2", "a b a:b"),
        ("(. - g)^2", "a b a:b"),
        ("a * b - b:a", "a b"),
        ("a:g", "a:g_u a:g_v a:g_w"),
        ("a * g", "a g a:g_v a:g_w"),
        ("g / a", "g g_u:a g_v:a g_w:a"),
        ("-1 + g + 0", "g"),
        (". - (a + g)", "b"),
        ("factor(b)", "factor(b)"),
    ],
)
def test_terms_expand_as_in_r(small, right, expected):
    assert names(prepare(small, f"y ~ {right}")) == expected.split()


def test_small_integers_do_not_overflow_in_products(small):
    data = small.assign(a=np.int8(100), b=np.int8(100))
    assert (prepare(data, "y ~ a:b").x == 10_000).all()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("time ~ . - bilii", "'bilii'.*Did you mean 'bili'"),
        ("time ~ lgo(age)", r"cannot call lgo\(\).*'log'"),
        ("time ~ open('file', age)", "cannot call open"),
        ("time ~ np.load(age)", "cannot call load"),
        ("time ~ age[0]", "unexpected '\\['"),
        ("time ~ I(age * local)", "'local'.*not a column"),
        ("time ~ log(age, 2, 3)", "too many"),
        ("time ~ log(sex)", "needs numbers"),
        ("time ~ log(status)", r"log\(status\) is infinite or undefined.*status = 0"),
        ("time ~ sqrt(-age)", "undefined"),
        ("time ~ poly(status, 2)", "degree"),
        ("time ~ mean(age)", "one value for each row"),
        ("time ~ age > 50", r"write I\(age > 50\)"),
        ("time ~ log(time)", "part of the outcome"),
        ("time ~ 1", "no predictors"),
        ("time ~ age +", "ends too early"),
        ("time ~ log(age", "ends too early"),
        ("time ~ wt loss", "backticks"),
        ("~ age", "both sides"),
        ("time + age", "exactly one ~"),
        ("Surv(id, age, time, status) ~ .", r"Surv\(time, event\)"),
    ],
)
def test_bad_formulas(pbc, formula, message):
    with pytest.raises(ValueError, match=message):
        prepare(pbc, formula)


def test_duplicate_names_matter_only_when_used(small):
    data = pd.concat([small, small[["b"]]], axis=1)
    assert names(prepare(data, "y ~ . - b")) == ["a", "g"]
    with pytest.raises(ValueError, match="duplicate column names: 'b'"):
        prepare(data, "y ~ .")


def test_a_name_that_reads_like_code_stays_a_name(small):
    training = prepare(small[["y", "a", "b"]].rename(columns={"a": "exit(1/0)"}), "y ~ .^2")
    assert names(training) == ["exit(1/0)", "b", "exit(1/0):b"]
    np.testing.assert_array_equal(training.x[:, 0], small.a)


def test_a_dummy_never_takes_a_columns_name(small):
    data = small.assign(g=small.g.replace("w", "u"), g_v=1)
    assert names(prepare(data, "y ~ g + g_v")) == ["g_v_", "g_v"]


def test_wide_data_and_long_sums():
    values = np.random.default_rng(0).normal(size=(200, 20_001))
    data = pd.DataFrame(values)
    np.testing.assert_array_equal(prepare(data, "0 ~ .").x, values[:, 1:])
    written_out = "`0` ~ " + " + ".join(f"`{k}`" for k in range(1, 4001))
    np.testing.assert_array_equal(prepare(data, written_out).x, values[:, 1:4001])
    with pytest.raises(ValueError, match="write `1`"):
        prepare(data.iloc[:, :3], "0 ~ . - 1")


def test_data_and_formula_come_in_either_order(small):
    for pair in [(small, "y ~ ."), ("y ~ .", small)]:
        data, formula = data_and_formula(*pair)
        assert data is small
        assert formula == "y ~ ."
    for pair in [(small, small), ("y ~ .", "y ~ ."), ("y ~ .", None), (12, "y ~ .")]:
        with pytest.raises(TypeError, match="data frame"):
            data_and_formula(*pair)


def test_nearest_is_silent_when_nothing_is_close():
    assert nearest("zzz", ["age"]) == ""
