"""How a day is going for the couriers who are agents."""

import numpy as np

from couriergym.envs.day_fleet.state import Fleets
from couriergym.world.compiled import Array
from couriergym.world.days.state import Platforms, Truths


def fleet_scores(platforms: Platforms, truths: Truths, fleets: Fleets) -> dict[str, Array]:
    """The spread is the deviation of hourly earnings between couriers, weighted by their hours."""
    agents, hours = fleets.agents, _hours(platforms, truths, fleets)
    earnings, total = agents["earnings"], hours.sum(1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(total > 0, earnings.sum(1) / total, np.nan)
        squares = np.where(hours > 0, (earnings - mean[:, None] * hours) ** 2 / hours, 0)
        return {
            "earnings_per_hour": mean,
            "earnings_spread": np.sqrt(squares.sum(1) / total),
            "acceptance_rate": 1 - agents["declines"].sum(1) / agents["offers"].sum(1),
            "moves": agents["moves"].sum(1),
            "km_ridden": agents["metres"].sum(1) / 1000,
            "forbidden_actions": agents["forbidden"].sum(1),
        }


def _hours(platforms: Platforms, truths: Truths, fleets: Fleets) -> Array:
    """[worlds, agents] on shift so far. A finished day counts its shifts whole."""
    clocks, shifts = platforms.clocks, truths.shifts
    world, shift = np.nonzero(shifts["has_policy"] & ~shifts["is_absent"])
    until = np.where(clocks["finished"], np.inf, clocks["now"])[world]
    worked = np.minimum(shifts["off_at"][world, shift], until) - shifts["on_at"][world, shift]
    hours = np.zeros(fleets.agents.shape)
    worked = worked.clip(0) / platforms.rules["units_per_minute"][world] / 60
    np.add.at(hours, (world, fleets.seats["agent"][world, shift]), worked)
    return hours
