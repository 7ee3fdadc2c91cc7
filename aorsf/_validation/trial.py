"""Models' predictions of the same rows, and the tables that they give."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aorsf._base.predicting.recognition import LEFT_OUT
from aorsf._core.jit import Floats
from aorsf._runtime.arguments import check_level, listing, warn
from aorsf._scoring.estimate import Estimate, unknown
from aorsf._scoring.forecast import Forecast, Plan, Score
from aorsf._scoring.intervals import SHARES, Interval, Sampling, is_at_bound
from aorsf._validation.cohort import Cohort

ALONE: Any = object()  # The name of a model that is compared with none.
TREAT_ALL = "treat all"
_Row = dict[str, Any]


class Tables(NamedTuple):
    scores: pd.DataFrame
    contrasts: pd.DataFrame
    notes: list[str]  # Why each NaN is one.


class _Result(NamedTuple):
    repeats: list[Estimate]
    interval: Interval


def _notes(gaps: list[tuple[str, str, str]]) -> list[str]:
    """Gather the metrics, and then the places, that share a reason."""
    metrics: dict[tuple[str, str], dict[str, None]] = {}
    for where, metric, why in gaps:
        metrics.setdefault((where, why), {})[metric] = None
    places: dict[tuple[str, str], list[str]] = {}
    for (where, why), names in metrics.items():
        places.setdefault((", ".join(names), why), []).append(where)
    return [
        f"NaN for {names}{f' ({listing(where)})'.replace(chr(39), '') * any(where)}: {why}."
        for (names, why), where in places.items()
    ]


@dataclass(frozen=True, eq=False)
class Trial:
    cohort: Cohort
    plan: Plan
    forecasts: dict[Any, list[Forecast]]  # By model: one, or one for each repeat.
    is_usual: bool = True  # Then a metric that a model cannot have is left out, and not NaN.
    n_folds: int = 0

    def split(self) -> Iterator[tuple[_Row, Trial]]:
        for labels, cohort, rows in self.cohort.split():
            some = {name: [f.rows(rows) for f in all_] for name, all_ in self.forecasts.items()}
            yield labels, replace(self, cohort=cohort, forecasts=some)

    def sampling(self, conf_level: float) -> Sampling:
        level = check_level("conf_level", conf_level)
        is_own = any(LEFT_OUT in repeats[0].scored_on for repeats in self.forecasts.values())
        return Sampling(len(self.cohort.index), self.cohort.subjects, level, self.n_folds, is_own)

    def _scores(self, forecast: Forecast) -> list[Score]:
        reasons = {name: forecast.why_not(name, self.plan) for name in self.plan.metrics}
        possible = replace(self.plan, metrics=tuple(n for n, why in reasons.items() if not why))
        lacking = [
            Score(n, unknown(why)) for n, why in reasons.items() if why and not self.is_usual
        ]
        return self.cohort.scorer.scores(possible, forecast) + lacking

    def _labels(self, score: Score) -> _Row:
        of_class = {"class": self.cohort.outcome.levels[score.class_]} if score.class_ >= 0 else {}
        return {"metric": score.metric, **of_class, "pred_horizon": score.horizon}

    def _results(self, name: Any, sampling: Sampling) -> Iterator[tuple[Score, _Result]]:
        for same in zip(*map(self._scores, self.forecasts[name]), strict=True):
            score, repeats = same[0], [one.estimate for one in same]
            interval = sampling.interval(score.metric, repeats)
            if score.metric in SHARES and is_at_bound(interval.value):
                interval = sampling.unanimous(interval.value, self.cohort.scorer.n_trials(score))
            yield score, _Result(repeats, interval)

    def tables(self, conf_level: float) -> Tables:
        scores: list[_Row] = []
        contrasts, gaps = [], []
        for labels, part in self.split():
            sampling, found = part.sampling(conf_level), {}
            for name, (forecast, *_) in part.forecasts.items():
                own, whose = {}, {} if name is ALONE else {"model": name}
                for score, result in part._results(name, sampling):
                    what = part._labels(score)
                    own[repr(what)] = what, result
                    ending = {**result.interval._asdict(), "scored_on": forecast.scored_on}
                    scores.append(labels | whose | what | ending)
                    if math.isnan(result.interval.std_error):
                        where = " ".join(f"{k}={v}" for k, v in (labels | whose).items())
                        why = next((one.why for one in result.repeats if one.why), "")
                        gaps.append((where, score.metric, why or "an interval needs two subjects"))
                found[name] = own
            for earlier, later in combinations(found, 2):
                pair = labels | {"model": later, "reference": earlier}
                for key in (key for key in found[later] if key in found[earlier]):
                    (what, one), (_, other) = found[later][key], found[earlier][key]
                    interval, p_value = sampling.contrast(
                        (one.repeats, other.repeats), (one.interval, other.interval)
                    )
                    contrasts.append(pair | what | interval._asdict() | {"p_value": p_value})
        if notes := _notes(gaps):
            warn(" ".join(notes))
        names = [*labels, *whose, "metric", *["class"] * any("class" in row for row in scores)]
        numbers = ["pred_horizon", *Interval._fields]
        paired = [*labels, "model", "reference", *names[len(labels) + len(whose) :], *numbers]
        return Tables(
            pd.DataFrame(scores, columns=[*names, *numbers, "scored_on"]),
            pd.DataFrame(contrasts, columns=[*paired, "p_value"]),
            notes,
        )

    def check_probabilities(self, request: str) -> None:
        self.cohort.refuse_paths(request)
        if not (self.cohort.kind.has_events or self.cohort.kind.has_classes):
            raise ValueError(f"{request} needs a classification or survival model, not regression.")

    def net_benefit(self, thresholds: Floats, conf_level: float) -> pd.DataFrame:
        self.check_probabilities("Net benefit")
        rows = []
        for labels, part in self.split():
            scorer, sampling = part.cohort.scorer, part.sampling(conf_level)
            untrained = replace(sampling, n_folds=0, is_out_of_bag=False)
            for column in scorer.shown_columns(self.plan):
                target = scorer.target(self.plan, column)
                what = part._labels(scorer.score_of("", Estimate(0.0), self.plan, column))
                del what["metric"]
                if target.why_unknown:
                    warn(f"NaN for the net benefit: {target.why_unknown}.")
                risks = {TREAT_ALL: [np.ones(len(part.cohort.index))]} | {
                    name: [one.values[:, column] for one in repeats]
                    for name, repeats in part.forecasts.items()
                    if not repeats[0].only_ranks
                }
                for name, repeats in risks.items():
                    curves = zip(
                        *(target.net_benefits(one, thresholds) for one in repeats), strict=True
                    )
                    own = untrained if name is TREAT_ALL else sampling
                    rows += [
                        labels
                        | {"model": name, **what, "threshold": at}
                        | own.interval("", same)._asdict()
                        for at, same in zip(thresholds, curves, strict=True)
                    ]
        return pd.DataFrame(rows)
