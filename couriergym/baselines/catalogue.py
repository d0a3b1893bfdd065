"""The baselines' names. Each loads on first use."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from couriergym.envs.policy import Policy

BASELINES = {
    "random": "couriergym.baselines.random_policy:Random",
    "rule": "couriergym.envs.courier.rule:Rule",
    "threshold": "couriergym.baselines.courier.threshold:Threshold",
    "optimal": "couriergym.baselines.best:Best",
    "nearest": "couriergym.baselines.dispatch.nearest:Nearest",
    "matching": "couriergym.baselines.dispatch.matching:Matching",
    "matching-repositioning": "couriergym.baselines.dispatch.matching:MatchingWithRepositioning",
    "recorded": "couriergym.baselines.dispatch.recorded:RecordedDispatcher",
    "annealing": "couriergym.baselines.annealing.policy:Annealing",
    "first": "couriergym.baselines.freight.brokers:First",
    "below-mean": "couriergym.baselines.freight.forecast_brokers:BelowMean",
    "below-spread": "couriergym.baselines.freight.forecast_brokers:BelowSpread",
    "deadline": "couriergym.baselines.freight.forecast_brokers:Deadline",
    "hindsight": "couriergym.baselines.freight.brokers:Hindsight",
}


def make_baseline(name: str) -> "Policy":
    return pkgutil.resolve_name(BASELINES[name])()
