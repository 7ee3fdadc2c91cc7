"""The rows for fits of real data, from SurvSet (Drysdale, 2022) and R's modeldata."""

import sys
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import pandas as pd

import aorsf
from benchmarks import modeldata
from benchmarks.calls import Peer, PythonCall, Row, r_packages
from benchmarks.oblique import SEED, Forest, fit_row, harrell_c

# The kernels were profiled on the first dozen, and not on the second.
SURVSET = {
    "profiled": "whas500 GBSG2 colon actg LeukSurv rott2 nwtco flchain",
    "unseen": "prostate uis cost TRACE Aids2 smarto dataDIVAT3 Framingham",
}
MODELDATA = {
    "profiled": "attrition credit_data mlc_churn Sacramento",
    "unseen": "hpc_data stackoverflow car_prices ames",
}
AXIS_SETS = "colon actg rott2 nwtco Framingham flchain"
SURVIVAL = "Surv(time, event) ~ ."
LEAF_ROWS = 15


@cache
def survset(name: str) -> pd.DataFrame:
    """Give the rows with gaps filled, and with labels that both languages read alike."""
    from SurvSet.data import SurvLoader

    data = SurvLoader().load_dataset(name)["df"].drop(columns="pid").query("time > 0")
    data = data.loc[:, data.nunique() > 1].reset_index(drop=True)
    for column in data.filter(like="fac_"):
        data[column] = pd.Categorical([f"L{code}" for code in pd.factorize(data[column])[0]])
    return data.fillna(data.median(numeric_only=True))


@cache
def modeldata_set(name: str) -> pd.DataFrame:
    [columns] = [group[name] for group in modeldata.GROUPS.values() if name in group]
    return modeldata.load(name, columns)


def oblique_row(name: str, forest: Forest, group: str) -> Row:
    row = fit_row(name, forest, 12, ranger=False)
    return row._replace(name=f"real {group} {name}", group=f"real {group}")


def predictors(data: pd.DataFrame) -> pd.DataFrame:
    return data.drop(columns=["time", "event"])


def training_c(risk: Any, data: pd.DataFrame) -> float:
    return harrell_c(pd.DataFrame(risk), data.rename(columns={"event": "status"}))


def axis_row(name: str) -> Row:
    """Both take 63% of the rows a tree, and leaves of 15 with few events. Only fitting is timed."""

    def ours(data: pd.DataFrame, threads: int) -> Any:
        settings = {"replace": False, "nodesize": LEAF_ROWS, "seed": SEED, "n_thread": threads}
        return aorsf.random_forest(data, SURVIVAL, **settings)

    def theirs(data: pd.DataFrame, threads: int) -> Any:
        import rftvc

        forest = rftvc.SurvivalForestTV(min_events_leaf=1, n_jobs=threads, random_state=SEED)
        return forest.fit(predictors(data), rftvc.make_survival_y(data.time, data.event))

    our_call = PythonCall(
        "aorsf", ours, lambda fit, data: training_c(fit.predict(data, pred_type="mort"), data)
    )
    their_call = PythonCall(
        "rftvc", theirs, lambda fit, data: training_c(fit.predict(predictors(data)), data)
    )
    peers, group = [Peer(their_call, 3)], "axis survival"
    return Row(f"{group} {name}", partial(survset, name), "training C", our_call, peers, group)


ROWS: list[Row] = []
if find_spec("SurvSet") and "modeldata" in r_packages():
    for group, names in SURVSET.items():
        for name in names.split():
            ROWS.append(oblique_row(name, Forest(partial(survset, name), SURVIVAL, "OOB C"), group))
        for name in MODELDATA[group].split():
            forest = Forest(partial(modeldata_set, name), "y ~ .", "OOB AUC or R2")
            ROWS.append(oblique_row(name, forest, group))
    ROWS += map(axis_row, AXIS_SETS.split())
else:
    print("Skipping the real data: it needs SurvSet, and modeldata in R.", file=sys.stderr)
