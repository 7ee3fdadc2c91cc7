"""The curves of a validation plot: one for each model, subgroup, and horizon or class."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from aorsf._base.model import trees_of
from aorsf._design import level_position
from aorsf._display import style
from aorsf._display.layers import Layer
from aorsf._scoring.agreement import Agreement
from aorsf._scoring.forecast import Forecast
from aorsf._scoring.target import Target
from aorsf._validation.comparison import Comparison, trial_of
from aorsf._validation.gathering import gather
from aorsf._validation.reading import Request
from aorsf._validation.trial import ALONE, Trial

_LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class Curve:
    trial: Trial  # Of the subgroup.
    column: int
    repeats: list[Forecast]
    label: str

    @cached_property
    def target(self) -> Target:
        return self.trial.cohort.scorer.target(self.trial.plan, self.column)

    @cached_property
    def agreements(self) -> list[Agreement]:
        scorer, plan = self.trial.cohort.scorer, self.trial.plan
        return [scorer.agreement(plan, forecast, self.column) for forecast in self.repeats]


def read_trial(fit: Any, new_data: Any, request: Request) -> tuple[Trial, float]:
    """Take a comparison as it is, or score one model. Also give the level of the bands."""
    if not isinstance(fit, Comparison):
        trees_of(fit)
        any_metric = replace(request, metrics=fit.kind.scorer.metrics[0])
        return gather({ALONE: fit}, new_data, any_metric), _LEVEL
    given = {"new_data": new_data, **vars(request)}
    usual = {"new_data": None, **vars(Request())}
    if odd := [name for name, value in given.items() if value is not usual[name]]:
        raise ValueError(f"{odd[0]} is already settled in this result; give it to compare().")
    return trial_of(fit), fit.conf_level


def _columns(trial: Trial, class_: Any) -> dict[int, str]:
    cohort, plan = trial.cohort, trial.plan
    if cohort.kind.has_classes:
        levels, shown = cohort.outcome.levels.tolist(), cohort.scorer.shown_columns(plan)
        if len(shown) > 1:
            shown = np.unique(cohort.outcome.codes).tolist()
        shown = shown if class_ is None else [level_position("class_", class_, tuple(levels))]
        return {k: str(levels[k]) for k in shown}
    if class_ is not None:
        raise ValueError("class_ is for classification; a competing risk is chosen with cause.")
    return {k: f"{horizon:.6g}" for k, horizon in enumerate(plan.horizons)} or {0: ""}


def list_curves(trial: Trial, class_: Any, needs_probabilities: bool) -> list[Curve]:
    columns, curves = _columns(trial, class_), []
    for labels, part in trial.split():
        for name, repeats in part.forecasts.items():
            for column, of_column in columns.items():
                words = [str(name)] * (name is not ALONE) + [f"{k}={v}" for k, v in labels.items()]
                words += [of_column] * (len(columns) > 1 or not words)
                if not (needs_probabilities and repeats[0].only_ranks):
                    curves.append(Curve(part, column, repeats, ", ".join(words)))
    if not curves:
        raise ValueError("These predictions are scores, and this plot needs probabilities.")
    if lost := [curve for curve in curves if curve.target.why_unknown]:
        raise ValueError(
            f"These rows cannot tell who survives ({lost[0].label}): {lost[0].target.why_unknown}. "
            "Use an earlier pred_horizon."
        )
    return curves


def title_of(trial: Trial, class_: Any = None) -> str:
    """Say which rows these are and, where the legend does not, what is predicted."""
    cohort, columns = trial.cohort, _columns(trial, class_)
    ways = {repeats[0].scored_on for repeats in trial.forecasts.values()}
    words = [*ways] if len(ways) == 1 and ways != {"given data"} else []
    if cohort.cause_label is not None:
        words.append(f"cause {cohort.cause_label}")
    if ALONE not in trial.forecasts and len(columns) == 1 and (only := "".join(columns.values())):
        words.append(f"{'horizon' if cohort.kind.has_events else 'class'} {only}")
    title = ", ".join(words)
    return style.text(title[:1].upper() + title[1:])


def finish(layer: Layer, trial: Trial, class_: Any, loc: str) -> None:
    """Title the axes, and list all their curves, earlier calls' too."""
    ax, title = layer.ax, title_of(trial, class_)
    ax.set_title("" if layer.earlier and title != ax.get_title() else title, fontsize="medium")
    kind, heading = trial.cohort.kind, None
    if ALONE in trial.forecasts and (kind.has_events or kind.has_classes):
        heading = "Horizon" if kind.has_events else "Class"
    layer.legend(heading, loc=loc)


def square(ax: Axes | None, **labels: str) -> Axes:
    """Give square axes with their diagonal."""
    ax = style.axes(ax, (5.2, 5.0))
    if not any(line.get_gid() == "diagonal" for line in ax.lines):
        ax.axline((0, 0), (1, 1), color=style.GREY, linestyle=":", linewidth=1, gid="diagonal")
    ax.set(box_aspect=1, **labels)
    return ax
