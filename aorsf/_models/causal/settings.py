"""The arguments of `causal_forest` that shape its trees."""

import math
from dataclasses import dataclass, replace
from typing import Any

from aorsf._base.growing.growth import check_seed
from aorsf._runtime.arguments import clamp, count_or_share, is_share, number, whole_number


@dataclass(frozen=True)
class CausalSettings:
    """`causal_forest` documents these. `mtry` and `seed` can be None until they are derived."""

    n_tree: int
    mtry: Any
    leaf_min_obs: int
    sample_fraction: float
    honesty_fraction: float
    seed: Any

    def checked(self) -> CausalSettings:
        return replace(
            self,
            mtry=self.mtry
            if self.mtry is None or is_share(self.mtry)
            else whole_number("mtry", self.mtry, 1),
            leaf_min_obs=whole_number("leaf_min_obs", self.leaf_min_obs, 1),
            n_tree=whole_number("n_tree", self.n_tree, 1),
            sample_fraction=number("sample_fraction", self.sample_fraction, 0.01, 0.95),
            honesty_fraction=number("honesty_fraction", self.honesty_fraction, 0.05, 0.95),
            seed=check_seed("seed", self.seed),
        )

    def resolve(self, n_rows: int, n_columns: int) -> CausalSettings:
        usual = min(math.ceil(math.sqrt(n_columns)) + 12, n_columns)
        values = {
            "mtry": count_or_share("mtry", self.mtry or usual, n_columns),
            "leaf_min_obs": self.leaf_min_obs,
        }
        sizes: dict[str, Any] = clamp(values, {"mtry": n_columns, "leaf_min_obs": n_rows // 2})
        return replace(self, **sizes)
