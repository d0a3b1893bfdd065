"""The baselines' names. Each loads on first use."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from couriergym.envs.policy import Policy

BASELINES = {
    "random": "couriergym.baselines.chance:Random",
    "rule": "couriergym.envs.rule:Rule",
    "threshold": "couriergym.baselines.threshold:Threshold",
    "optimal": "couriergym.baselines.best:Best",
    "nearest": "couriergym.baselines.nearest:Nearest",
    "matching": "couriergym.baselines.matching:Matching",
    "matching-repositioning": "couriergym.baselines.matching:MatchingWithRepositioning",
    "annealing": "couriergym.baselines.annealing:Annealing",
    "first": "couriergym.baselines.brokers:First",
    "below-mean": "couriergym.forecast.offers.policies:BelowMean",
    "below-spread": "couriergym.forecast.offers.policies:BelowSpread",
    "deadline": "couriergym.forecast.offers.policies:Deadline",
    "hindsight": "couriergym.baselines.brokers:Hindsight",
}


def make_baseline(name: str) -> "Policy":
    return pkgutil.resolve_name(BASELINES[name])()
