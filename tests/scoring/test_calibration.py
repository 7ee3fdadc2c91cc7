import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.special import softmax

from aorsf._design import Classes, Numeric
from aorsf._scoring.calibration import calibrate_means, calibrate_shares


def test_a_mean_gets_weighted_least_squares_within_limits():
    rng = np.random.default_rng(1)
    means, weights = rng.normal(size=(200, 1)), rng.uniform(1, 3, 200)
    y = 2 + 1.5 * means[:, 0] + rng.normal(size=200)
    line = calibrate_means(Numeric(y), weights, means)
    assert_allclose([line.slope, *line.intercepts], np.polyfit(means[:, 0], y, 1, w=weights**0.5))
    assert calibrate_means(Numeric(-y), weights, means).slope == 0.1


def test_timid_shares_are_stretched_back_to_the_truth():
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(20_000, 3)) * 1.5 + [0, 0.5, -0.5]
    truth, timid = softmax(scores, axis=1), softmax(scores / 2 + [0.3, 0, 0], axis=1)
    codes = (rng.random((20_000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    line = calibrate_shares(Classes(codes, pd.Index([*"abc"])), np.ones(20_000), timid)
    assert abs(line.apply(timid) - truth).mean() < 0.01 < abs(timid - truth).mean()
