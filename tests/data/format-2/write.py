"""Write the saved models of format 2. From the root: PYTHONPATH=. python THIS_FILE

These files stand for users' files, so they are never written again once format 2 is released.
"""

import json
from pathlib import Path

import aorsf
from aorsf._storage import records
from tests.storage.examples import NAMES, example, predictions, rows, schema

assert records.VERSION == 2, "A new format gets a folder of its own."
folder, expected = Path(__file__).parent, {}
models = {name: example(name) for name in NAMES}
models["own_function"] = aorsf.orsf(
    rows(), "y ~ a + b", n_tree=3, tree_seeds=1, oobag_fun=lambda y, w, s: abs(y - s).mean()
)
models["without_data"] = example("oblique_survival")
for name, fit in models.items():
    fit.save(folder / f"{name}.aorsf", data=name != "without_data")
    numbers = None if fit.trees is None else predictions(fit).to_numpy().tolist()
    expected[name] = {"class": type(fit).__name__, "predictions": numbers}
lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(one)}" for name, one in expected.items())
(folder / "expected.json").write_text(f"{{\n{lines}\n}}\n")
(folder / "schema.json").write_text(json.dumps(schema(), indent=1) + "\n")
