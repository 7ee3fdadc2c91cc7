"""The result of comparing models, and how it prints."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aorsf._core.jit import Floats
from aorsf._display.html import tables_html
from aorsf._runtime.arguments import check_level, number, public
from aorsf._scoring.intervals import Interval
from aorsf._validation.trial import Trial


def read_thresholds(thresholds: Any) -> Floats:
    if thresholds is None:
        return np.arange(1, 100) / 100
    values = np.array([number("A threshold", one, 0) for one in np.ravel(thresholds).tolist()])
    if not len(values) or values.max() >= 1:
        raise ValueError(f"thresholds must be risks, from 0 and under 1, not {thresholds!r}.")
    return values


def _with_interval(value: float, low: float, high: float) -> str:
    """Show three decimals, fewer of a large number, and more where the interval is narrow."""
    if np.isnan(low):
        return f"{value:.3g}"
    width = high - low if 0 < high - low < np.inf else 1.0
    by_size = 3 - np.floor(np.log10(max(abs(value), width, 1.0)))
    decimals = int(max(by_size, 1 - np.floor(np.log10(width)), 0))
    return f"{value:.{decimals}f} ({low:.{decimals}f}, {high:.{decimals}f})"


def _as_shown(table: pd.DataFrame, heading: str) -> pd.DataFrame:
    labels = table.loc[:, :"pred_horizon"].dropna(axis=1, how="all")
    shown = labels.astype(object).where(labels.notna(), "")
    if "pred_horizon" in shown:
        shown["pred_horizon"] = [f"{one:g}" if one != "" else "" for one in shown["pred_horizon"]]
    bounds = table[[name for name in Interval._fields if name != "std_error"]].to_numpy()
    shown[heading] = [_with_interval(*row) for row in bounds]
    if "p_value" in table:
        shown["p_value"] = ["<0.001" if p < 0.001 else f"{p:.3f}" for p in table["p_value"]]
    return shown


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Models scored on the same rows, as `compare` and `cross_validate` return them.

    `plot.scores`, `plot.calibration`, `plot.roc` and `plot.decision_curve` draw it.

    Attributes
    ----------
    scores : DataFrame
        What `evaluate` gives, for each ``model``.
    contrasts : DataFrame
        Each ``model``'s score less that of each earlier one, its ``reference``, with the
        ``p_value`` of no difference. They are not adjusted for their number.
    notes : list of str
        Why each NaN is one.
    conf_level : float
    """

    scores: pd.DataFrame
    contrasts: pd.DataFrame
    notes: list[str]
    conf_level: float
    _trial: Trial

    @classmethod
    def of(cls, trial: Trial, conf_level: float) -> Comparison:
        return cls(*trial.tables(conf_level), check_level("conf_level", conf_level), trial)

    @public
    def net_benefit(self, thresholds: Any = None) -> pd.DataFrame:
        """Give the net benefit of treating the rows whose predicted risk reaches a threshold.

        It is the share of true positives, less that of false ones times the threshold's odds.
        Treating nobody scores 0. The intervals are of the kind in `scores`.

        Parameters
        ----------
        thresholds : number or a list of them, optional
            By default 0.01, 0.02 and so on to 0.99.

        Returns
        -------
        DataFrame
            A row for each ``threshold`` and ``model``, and for ``"treat all"``.

        Examples
        --------
        >>> from aorsf import compare, orsf, pbc_orsf
        >>> fit = orsf(pbc_orsf, "Surv(time, status) ~ . - id", tree_seeds=1)
        >>> compare(fit, pred_horizon=1825).net_benefit(0.3)[["model", "value"]].round(1)
               model  value
        0  treat all   -0.0
        1       orsf    0.2
        """
        return self._trial.net_benefit(read_thresholds(thresholds), self.conf_level)

    def _sections(self) -> list[tuple[str, pd.DataFrame]]:
        interval = f"({100 * self.conf_level:g}% CI)"
        sections = [("Scores", _as_shown(self.scores, f"value {interval}"))]
        if len(self.contrasts):
            heading = "Differences: model minus reference"
            sections.append((heading, _as_shown(self.contrasts, f"difference {interval}")))
        return sections

    def _footer(self) -> list[str]:
        trial, cohort = self._trial, self._trial.cohort
        facts = [f"{len(cohort.index):,} rows"]
        if cohort.subjects is not None:
            facts.append(f"{cohort.subjects.max() + 1:,} subjects")
        if cohort.kind.has_events:
            cause = "" if cohort.cause_label is None else f" of cause {cohort.cause_label}"
            facts.append(f"{(cohort.outcome.status == cohort.cause + 1).sum():,} events{cause}")
        if trial.n_folds:
            n_repeats = len(next(iter(trial.forecasts.values())))
            how = f"Cross-validated in {trial.n_folds} folds" + f", {n_repeats} times" * (
                n_repeats > 1
            )
        else:
            ways = {name: one.scored_on for name, (one,) in trial.forecasts.items()}
            listed = "; ".join(f"{way} for {name}" for name, way in ways.items())
            how = f"Scored on: {listed if len({*ways.values()}) > 1 else ways.popitem()[1]}"
        return [f"{', '.join(facts)}. {how}.", *self.notes]

    def __repr__(self) -> str:
        tables = [f"{title}\n{table.to_string(index=False)}" for title, table in self._sections()]
        return "\n\n".join([*tables, "\n".join(self._footer())])

    def _repr_html_(self) -> str:
        return tables_html(self._sections(), " ".join(self._footer()))

    def __dir__(self) -> list[str]:
        return ["scores", "contrasts", "notes", "conf_level", "net_benefit"]


def trial_of(result: Comparison) -> Trial:
    return result._trial
