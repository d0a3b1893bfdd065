"""Tips: an order's chance of being on time, and the smallest tip that reaches a chosen chance."""

from couriergym.forecast.tips.adviser import Advice, Adviser, load
from couriergym.forecast.tips.fitting import fit
from couriergym.forecast.tips.fleet_size import FleetEstimate, estimate_fleet

__all__ = ["Advice", "Adviser", "FleetEstimate", "estimate_fleet", "fit", "load"]
