"""The error of the effects on new rows, their intervals' coverage, and the time, beside grf.

nw1 to nw4 are Nie and Wager's settings, and type1 to type4 those of Cui et al., as grf draws them.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import aorsf
from benchmarks.calls import r_packages
from benchmarks.causal import settings

N_TRAIN, N_TEST = 2000, 500
DESIGNED_ON = ["nw1", "nw3", "type1", "type3", *(f"numeric {shape}" for shape in settings.SHAPES)]
KEPT_OUT = ["nw2", "nw4", "type2", "type4", "binary slanted"]
KEPT_OUT += [f"survival {shape}" for shape in settings.SHAPES]


def run_grf(setting: str, seed: int, threads: int, folder: Path) -> dict[str, Any]:
    if not (folder / "grf.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        job = {"setting": setting, "seed": seed, "threads": threads, "horizon": settings.HORIZON}
        (folder / "job.json").write_text(json.dumps(job | {"n_train": N_TRAIN, "n_test": N_TEST}))
        if " " in setting:
            rng, (outcome, shape) = np.random.default_rng(seed), setting.split()
            settings.draw(outcome, shape, N_TRAIN, rng)[0].to_csv(folder / "train.csv", index=False)
            test, truth = settings.draw(outcome, shape, N_TEST, rng)
            test.assign(truth=truth).to_csv(folder / "test.csv", index=False)
        command = ["Rscript", str(Path(__file__).with_name("grf.R"))]
        subprocess.run(
            command, cwd=folder, check=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        )
    return json.loads((folder / "grf.json").read_text())


def measure(setting: str, seed: int, options: argparse.Namespace) -> dict[str, Any]:
    folder = options.folder / f"{setting} {seed}"
    grf = run_grf(setting, seed, options.threads, folder)
    train, test = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test"))
    formula = settings.FORMULAS["survival" if "time" in train else "numeric"]
    given = {"horizon": grf["horizon"]} if "time" in train else {}
    given |= {"seed": seed, "n_thread": options.threads, "verbose_progress": False}
    start = time.perf_counter()
    fit = aorsf.causal_forest(train, formula, treatment="w", **given)
    seconds = time.perf_counter() - start
    ours, theirs = fit.predict(test) - test.truth, grf["effects"] - test.truth
    found = {"setting": setting, "ours": (ours**2).mean(), "grf": (theirs**2).mean()}
    found |= {"our seconds": seconds, "grf's seconds": grf["seconds"]}
    if options.coverage:
        bounds = fit.predict(test, conf_level=0.95)
        found["we cover"] = 100 * test.truth.between(bounds.conf_low, bounds.conf_high).mean()
        found["grf covers"] = 100 * (theirs.abs() <= 1.96 * np.array(grf["errors"])).mean()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--settings", nargs="+", default=DESIGNED_ON + KEPT_OUT)
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--coverage", action="store_true", help="also of the effects' intervals")
    parser.add_argument("--folder", type=Path, help="keep grf's results here, and reuse them")
    options = parser.parse_args()
    if not {"grf", "jsonlite"} <= set(r_packages()):
        parser.exit(message="Not installed: R grf and jsonlite.\n")
    warnings.simplefilter("ignore", UserWarning)  # Some settings have poor overlap.
    with tempfile.TemporaryDirectory() as scratch:
        options.folder = options.folder or Path(scratch)
        measure(options.settings[0], options.seeds[0], options)  # Loads the compiled code.
        found = [measure(one, seed, options) for one in options.settings for seed in options.seeds]
    table = pd.DataFrame(found).groupby("setting", sort=False).mean()
    table[["ours", "grf"]] **= 0.5
    table = table.assign(
        error=table.ours / table.grf, speed=table["grf's seconds"] / table["our seconds"]
    )
    print(table.round(3).to_string())
    print(f"Geometric means: {np.exp(np.log(table[['error', 'speed']]).mean()).round(2).to_dict()}")


if __name__ == "__main__":
    main()
