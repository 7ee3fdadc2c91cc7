"""A broken limit would exhaust the machine, so these run in a child with capped resources."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX resource limits")

CHILD = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
if sys.platform == "linux":  # macOS has no working cap on memory.
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
import numpy as np, pandas as pd
from aorsf._design import Style, prepare

for n_rows, n_columns, n_levels, dummies, formula in json.load(sys.stdin):
    data = pd.DataFrame(np.random.default_rng(0).random((n_rows, n_columns))).add_prefix("x")
    data = pd.concat([data, data.x0.rename("y") + 1], axis=1)
    if n_levels:
        data["g"] = data["h"] = data["k"] = pd.Categorical(np.arange(n_rows) % n_levels)
    try:
        training = prepare(data, formula, style=Style(is_linear=dummies))
        print(training.design.encode(data.astype({"g": str}) if n_levels else data).x.shape)
    except ValueError as error:
        print(str(error)[-300:])
"""


def joined(symbol, n):
    return symbol.join(f"x{k}" for k in range(n))


def check(cases):
    child = subprocess.run(
        [sys.executable, "-c", CHILD],
        input=json.dumps([case[:-1] for case in cases]),
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # Each thread reserves address space.
    )
    assert child.returncode == 0, child.stderr[-2000:]
    for case, line in zip(cases, child.stdout.splitlines(), strict=True):
        assert case[-1] in line


def test_huge_requests_are_refused_with_their_size():
    formulas = {
        "y ~ (.)^6": "56,049,057 terms, and the limit is 250,000",
        "y ~ (.)^1000000000": "over 10^15 terms",
        "y ~ .:.:.:.:.": "terms, and the limit",
        f"y ~ {joined('*', 30)}": "terms, and the limit",
        "y ~ " + "(" * 40 + "x0 + x1" + ")^2" * 40: "products, and the limit",
        "y ~ bs(x0, df=1e8)": "df is 100,000,000, and the limit is 1,000",
        "y ~ bs(x0, degree=Inf)": "degree is over 10^15",
        "y ~ poly(x0, 1e8)": "degree is 100,000,000",
        "y ~ " + "(" * 10_000 + "x0" + ")" * 10_000: "limit of 100",
        "y ~ " + "abs(" * 10_000 + "x0" + ")" * 10_000: "limit of 100",
        "y ~ " + "-" * 10_000 + "x0": "limit of 100",
        "y ~ I(x0" + " + x0" * 10_000 + ")": "limit is 300",
        "y ~ x0" + ":x0" * 10_000: "limit is 300",
        "y" + " + y" * 10_000 + " ~ x0": "limit is 300",
    }
    check(
        [
            *[(50, 60, 0, True, formula, message) for formula, message in formulas.items()],
            (2_000, 1, 1_000, True, "y ~ g:h:k", "1,000,000,000 columns"),
            (2_000_000, 1, 700, True, "y ~ g:h", "2,000,000 rows and 490,000 columns would take"),
            (20_000, 1, 5_000, True, "g ~ x0", "5,000 classes, and the limit is 1,000"),
        ]
    )


def test_large_real_requests_are_within_the_limits():
    many_labels = tuple(map(str, range(9_000)))
    check(
        [
            (200, 20_000, 0, True, "y ~ .", "(200, 20000)"),
            (50, 5_000, 0, True, f"y ~ {joined('+', 5_000)}", "(50, 5000)"),
            (200, 100, 0, True, "y ~ (.)^2", "(200, 5050)"),
            (50, 60, 0, True, f"y ~ (. - ({joined('+', 52)}))^1000", "(50, 255)"),
            (50, 290, 0, True, f"y ~ I({joined('+', 290)})", "(50, 1)"),
            (50, 1, 0, True, "y ~ " + "(" * 100 + "x0" + ")" * 100, "(50, 1)"),
            (50, 1, 0, True, "y ~ " + "abs(" * 100 + "x0" + ")" * 100, "(50, 1)"),
            (100_000, 1, 10_000, False, "y ~ .", "(100000, 4)"),
            (20_000, 1, 10_000, False, f"y ~ I(g %in% c{many_labels})", "(20000, 1)"),
            (20_000, 1, 1_000, True, "g ~ x0", "(20000, 1)"),
        ]
    )
