"""The records of the format, which stand apart from the classes that they fill.

Every later release has to open the files that this one writes. An attribute can be renamed freely.
A new field needs a default and a new `VERSION`; any other change also needs an upgrade.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

from aorsf._base.model import Tuning
from aorsf._base.profiles import Profile
from aorsf._base.response import Response
from aorsf._core.tree.trees import Trees
from aorsf._design.columns import CodedColumn, Part
from aorsf._design.data.source import Source
from aorsf._design.data.subjects import Subjects
from aorsf._design.design import Design
from aorsf._design.formula.reading import Formula
from aorsf._design.formula.syntax import Expression
from aorsf._design.outcome import Classes, Numeric, OutcomeCoding, Survival
from aorsf._design.training import Training
from aorsf._design.variables import Variable
from aorsf._runtime.threads import Workers
from aorsf._scoring.calibration import Calibration

VERSION = 2
Fields = dict[str, Any]
MODEL_FIELDS = (
    "design response index training na_action workers horizons trees in_bag profiles marks tuning"
)
FOREST_FIELDS = f"{MODEL_FIELDS} seeds importance_type oobag_fun column_shares column_importance"


@dataclass(frozen=True, eq=False)
class Record:
    name: str
    kind: type
    fields: str  # Each is "stored", or "stored=attribute" where the two differ.
    # By version: turns that version's fields, by their stored names, into the next one's.
    upgrades: Mapping[int, Callable[[Fields], Fields]] = field(default_factory=dict)

    @cached_property
    def attributes(self) -> dict[str, str]:
        return {one.split("=")[0]: one.split("=")[-1] for one in self.fields.split()}


@dataclass(frozen=True, eq=False)
class MissingFunction:
    """Stands where a user's function was, since a file holds no code."""

    name: str

    def __call__(self, *_: Any) -> NoReturn:
        raise ValueError(
            f"This needs your function {self.name}(), which was not saved with the model. "
            "Pass it again as oobag_fun= or in control=, for example to orsf_update()."
        )


def _name_learned_states(design: Fields) -> Fields:
    """Format 1 kept what `scale`, `poly` and `bs` learned under formulaic's names."""
    ours = {"center": "centre", "scale": "spread", "alpha": "centres", "norms2": "squared_norms"}
    ours |= {"lower_bound": "lowest", "upper_bound": "highest"}
    states = {
        call: {ours.get(key, key): value for key, value in state.items() if key != "ddof"}
        for call, state in design["states"].items()
    }
    return design | {"states": states}


SHARED = [
    Record(
        "trees",
        Trees,
        "first_node first_entry child missing kind start count cut size gain key value",
    ),
    Record(
        "response",
        Response,
        "tree_type classes n_seen_classes cutoff n_events event_times default_horizon last_time "
        "n_subjects causes events_by_cause cause baseline has_entry n_dropped n_imputed n_repeats "
        "calibration loss",
    ),
    Record("calibration", Calibration, "slope intercepts limits centre"),
    Record("tuning", Tuning, "table metric recalibrates candidates n_tree favours_first"),
    Record("workers", Workers, "n_thread verbose"),
    Record("profile", Profile, "grid bounds"),
    Record("missing_function", MissingFunction, "name"),
    Record(
        "design",
        Design,
        "parsed variables columns atom_levels outcome_coding outcome_factors states gap_fills "
        "captions",
        {1: _name_learned_states},
    ),
    Record(
        "formula",
        Formula,
        "text outcome censored outcome_text outcome_names atoms terms atom_names predictor_names "
        "discrete_names offsets",
    ),
    Record("expression", Expression, "kind value args keywords"),
    Record("variable", Variable, "name levels ordered fill kind declared shares"),
    Record("column", CodedColumn, "name term variables is_dummy parts levels"),
    Record("part", Part, "atom coding which"),
    Record("outcome_coding", OutcomeCoding, "tree_type censored levels ordered"),
    Record(
        "training",
        Training,
        "design x outcome weights index na_action tree_type given_weights source known_names "
        "offset given_groups subjects n_imputed n_repeats n_withheld withheld_gaps rough_gaps "
        "given_subset",
    ),
    Record("source", Source, "index labels arrays in_matrix kinds kept altered originals"),
    Record("subjects", Subjects, "codes labels"),
    Record("survival_outcome", Survival, "time status name entry causes"),
    Record("class_outcome", Classes, "codes levels ordered name"),
    Record("numeric_outcome", Numeric, "values name"),
]
