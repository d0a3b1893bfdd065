"""Each kind of interval holds the truth in about 95% of seeded simulations."""

import math

import numpy as np
import pytest

from couriergym.experiments.evaluation.score_rows import score_columns
from couriergym.experiments.evaluation.statistics import (
    estimate,
    estimate_across_seeds,
    estimate_ratio,
)

TRIALS = 1000  # so a coverage of 95% is measured to within about 1.4 points


def coverage(simulate, truth=0):
    random = np.random.default_rng(0)
    return np.mean([low <= truth <= high for _, low, high in map(simulate, [random] * TRIALS)])


def learner(random, seeds, episodes, seed_spread):
    """A learner's luck in training, and its luck in each episode."""
    return random.normal(0, seed_spread, (seeds, 1)) + random.normal(0, 1, (seeds, episodes))


def test_known_answers():
    assert estimate([1, 2, 3, np.nan]) == pytest.approx((2, 2 - 2.4841, 2 + 2.4841), abs=1e-4)
    assert estimate([1, 1, 2, 2, 3, 3], [0, 0, 1, 1, 2, 2]) == pytest.approx(estimate([1, 2, 3]))
    assert estimate_ratio([1, 2, 3], [2, 4, 6]) == (0.5, 0.5, 0.5)
    by_seed = np.array([[1.0, 1], [2, 2], [3, 3]])
    assert estimate_across_seeds(by_seed) == pytest.approx(estimate([1, 2, 3]))


def test_one_seed_or_one_day_gives_no_interval():
    one_seed, fixed = {"return": np.array([[1.0, 2, 4]])}, {"return": np.array([0.0, 2, 3])}
    for scores, first, days in (
        (one_seed, one_seed, None),
        (one_seed, fixed, None),
        (fixed, fixed, np.zeros(3, int)),
    ):
        row = score_columns(scores, first, days)
        assert math.isnan(row["ci_low"]) and math.isnan(row["difference_high"])
    assert math.isnan(score_columns(fixed, one_seed, None)["difference_low"])


@pytest.mark.parametrize("repeats", [[1] * 4, [20] * 3, [3, 3, 2, 2, 2], [24, 8, 8, 16, 4, 4]])
def test_repeated_days(repeats):
    days = np.repeat(np.arange(len(repeats)), repeats)

    def scores(random):
        return random.normal(size=len(repeats))[days] + random.normal(0, 0.3, len(days))

    assert 0.93 <= coverage(lambda random: estimate(scores(random), days)) <= 0.975


def test_the_gap_closed():
    def simulate(random):
        gap = random.normal(10, 2, 30)
        return estimate_ratio(0.8 * gap + random.normal(size=30), gap)

    assert 0.93 <= coverage(simulate, 0.8) <= 0.97


@pytest.mark.parametrize(
    ("seeds", "seed_spread", "most"),
    # Where few seeds and the episodes matter alike, no interval is exact, and ours errs wide.
    [(2, 10, 0.975), (3, 3, 0.975), (5, 1, 0.975), (10, 0, 0.985), (3, 0.2, 0.998)],
)
def test_a_sweeps_mean(seeds, seed_spread, most):
    def simulate(random):
        scores = learner(random, seeds, 40, seed_spread) + random.normal(size=40)
        return estimate_across_seeds(scores)

    assert 0.93 <= coverage(simulate) <= most


@pytest.mark.parametrize(("own_spread", "rival_spread"), [(0, 3), (3, None)])
def test_a_sweeps_difference_counts_the_seeds_of_both(own_spread, rival_spread):
    days = np.arange(8).repeat(3)

    def simulate(random):
        size = random.normal(0, 100, 8)[days]
        rival = size if rival_spread is None else size + learner(random, 3, 24, rival_spread)
        return estimate_across_seeds(size + learner(random, 3, 24, own_spread), rival, days)

    assert 0.93 <= coverage(simulate) <= 0.975
