import numpy as np
import pytest

from aorsf._core.boost.binning import MOST_BINS, MOST_EXACT
from aorsf._models.boosting.bins import bin_columns
from aorsf._runtime.threads import Workers


@pytest.mark.parametrize("n_rows", [1, 9, 1_500, 6_000])
def test_every_value_lies_in_its_bin(n_rows):
    rng = np.random.default_rng(n_rows)
    normal = rng.normal(size=n_rows)
    columns = [normal, np.exp(5 * normal), normal.round(1), np.maximum(normal, 0), 0 * normal]
    columns += [np.where(normal > 1, np.nan, normal), np.full(n_rows, np.nan), normal.round(2)]
    columns += [rng.integers(0, 3, n_rows), rng.integers(0, 4_000, n_rows)]
    x, n_levels = np.array(columns).T, np.array([0] * 8 + [3, 4_000], np.int32)
    bins = bin_columns(x, n_levels, Workers(2))
    for j, values in enumerate(x.T):
        at = bins.first_bin[j // 8 * 8] + bins.codes[j // 8, j % 8 :: 8] // 2
        first, gap, known = bins.first_bin[j], bins.first_bin[j + 1] - 1, ~np.isnan(values)
        assert (at[~known] == gap).all()
        assert ((first <= at[known]) & (at[known] < gap)).all()
        assert ((bins.lowest[at] <= values) & (values <= bins.highest[at]))[known].all()
        assert (bins.highest[first : gap - 1] < bins.lowest[first + 1 : gap]).all()
        if (n_distinct := len(np.unique(values[known]))) > MOST_EXACT and not n_levels[j]:
            assert 0.9 * MOST_BINS < gap - first <= MOST_BINS
        else:
            assert gap - first == (n_levels[j] or max(n_distinct, 1))
