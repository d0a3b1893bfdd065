"""Finds a roster by turns of simulating and scheduling. No day is played in two turns.

A turn counts each hour's late orders, and the next roster moves couriers from the hours in which
they save few to those in which they save many.
"""

import math
from collections.abc import Sequence

import numpy as np

from couriergym.errors import InputError
from couriergym.experiments.staffing.rosters import Roster
from couriergym.experiments.staffing.scheduling import Lateness, Scheduler
from couriergym.experiments.staffing.trials import Trial, Trials
from couriergym.world.compiled import Array

_TURNS, _CHECKS = 10, 5
_ORDERS_PER_TURN, _MOST_DAYS_PER_TURN = 9_000, 12
_ORDERS_CHECKED, _LEAST_DAYS_CHECKED, _MOST_DAYS_CHECKED = 40_000, 6, 50
_STEP = 1.5  # the most by which one turn multiplies or divides an hour's couriers
_MOST_STEPS = 6  # up from the fleet that could carry the orders one by one
_ELASTICITIES = 1.0, 6.0
_MARGIN = 1.5  # standard errors, by which the search aims above its target
_QUIET = 0.25  # orders a day: an hour with more has a courier, whatever the target


class Unreachable(InputError):
    """No fleet reaches the target. `best` is the most that any could, or that any tried did."""

    best = math.nan


class Search:
    def __init__(self, trials: Trials, scheduler: Scheduler, target: float, seed: int) -> None:
        self._trials, self._scheduler, self._target = trials, scheduler, target
        orders = np.mean([len(day.orders) for day in trials.days])
        self._days_per_turn = min(math.ceil(_ORDERS_PER_TURN / orders), _MOST_DAYS_PER_TURN)
        checked = np.clip(_ORDERS_CHECKED // orders, _LEAST_DAYS_CHECKED, _MOST_DAYS_CHECKED)
        self._days_checked, self._next_seed = int(checked), seed
        self.played: list[Trial] = []
        self.checks = 0
        first = self._play(None, self._days_per_turn)
        self._work = first.counts.work.mean(axis=0)
        ready = first.counts.ready.mean(axis=0)
        self._fewest = (ready >= min(_QUIET, ready.max())).astype(int)

    def run(self) -> Trial:
        """The check that a roster passed, on days that had no part in choosing it."""
        self._require_hope()
        elasticity, turns = self._find_scale(), [self._nearest_to_target()]
        for _ in range(_TURNS):
            roster = self._improve(turns[len(turns) // 2 :], elasticity, 0)
            turns.append(self._play(roster, self._days_per_turn))
        turns = turns[len(turns) // 3 :]
        margin = self._standard_error(turns) * _MARGIN
        while self.checks < _CHECKS:
            self.checks += 1
            roster = self._improve(turns, elasticity, margin * self.checks)
            turns.append(check := self._play(roster, self._days_checked))
            if check.on_time.mean >= self._target:
                return check
        raise self._out_of_reach(max(turns[-_CHECKS:], key=lambda trial: trial.on_time.mean))

    def _play(self, roster: Roster | None, days: int) -> Trial:
        """Several recorded days take equal turns, if there are not too many."""
        if (recorded := self._trials.task.scenario.num_days or 1) <= _MOST_DAYS_PER_TURN:
            days = math.ceil(days / recorded) * recorded
        seeds = range(self._next_seed, self._next_seed + days)
        self._next_seed += days
        self.played.append(self._trials.play(roster, seeds))
        return self.played[-1]

    def _require_hope(self) -> None:
        trial = self.played[0]
        if not trial.counts.orders.any():
            raise InputError("every order is cancelled, so there is nothing to staff for")
        late = trial.share(trial.counts.hopeless).mean
        if 1 - late < self._target:
            unready = trial.share(trial.counts.promised_before_ready).mean
            raise self._unreachable(
                1 - late,
                f"at most {1 - late:.1%} can be, even with a courier waiting at the restaurant for "
                f"each. {unready:.1%} are promised before their food is ready, and another "
                f"{late - unready:.1%} before the quickest courier could bring it. Promise later "
                "times, or lower the target",
            )

    def _find_scale(self) -> float:
        """Scale a fleet until it crosses the target. Returns the elasticity of lateness there."""
        step, earlier = 0, self._play_scaled(0)
        direction = -1 if self._passes(earlier) else 1
        while abs(step) < _MOST_STEPS:
            step += direction
            trial = self._play_scaled(step)
            if self._passes(trial) != self._passes(earlier):
                late = [each.counts.avoidably_late.sum() + 1 for each in (earlier, trial)]
                elasticity = direction * math.log(late[0] / late[1], _STEP)
                return float(np.clip(elasticity, *_ELASTICITIES))
            earlier = trial
        if direction > 0:
            raise self._out_of_reach(earlier)
        return _ELASTICITIES[0]

    def _play_scaled(self, step: int) -> Trial:
        work = self._work * _STEP**step  # a quiet hour needs more couriers for its work
        couriers = np.maximum(np.rint(work + np.sqrt(work) / 2), self._fewest)
        return self._play(self._scheduler.covering(couriers), self._days_per_turn)

    def _passes(self, trial: Trial) -> bool:
        return trial.on_time.mean >= self._target

    def _nearest_to_target(self) -> Trial:
        return min(self.played[-2:], key=lambda trial: abs(trial.on_time.mean - self._target))

    def _improve(self, turns: Sequence[Trial], elasticity: float, margin: float) -> Roster:
        """The model is fitted to those turns, and trusted only near their rosters."""
        days = np.array([len(turn.seeds) for turn in turns])
        fleets = np.array([self._on_duty(turn) for turn in turns])
        usual = np.average(fleets, axis=0, weights=days)
        exposure = days @ Lateness(usual, np.ones(len(usual)), elasticity).at(fleets)
        late = sum(turn.counts.avoidably_late.sum(axis=0) for turn in turns)
        model = Lateness(usual, late / exposure, elasticity)
        orders = np.concatenate([turn.counts.orders.sum(axis=1) for turn in turns]).mean()
        hopeless = sum(each.counts.hopeless.sum() for each in self.played)
        hopeless /= sum(each.counts.orders.sum() for each in self.played)
        most_late = max(1 - self._target - margin - hopeless, 0) * orders
        low = np.maximum(np.floor(usual / _STEP), self._fewest)
        return self._scheduler.within(model, most_late, low, np.ceil(usual * _STEP) + 1)

    def _on_duty(self, trial: Trial) -> Array:
        assert trial.roster is not None
        return trial.roster.on_duty(self._trials.hours)

    def _standard_error(self, turns: Sequence[Trial]) -> float:
        """Of the gap between what those turns predict and what a check will find."""
        counts = [
            (turn.counts.on_time.sum(axis=1), turn.counts.orders.sum(axis=1)) for turn in turns
        ]
        shares = [on_time / np.maximum(orders, 1) for on_time, orders in counts]
        if len(shares[0]) > 1:  # then the rosters' own differences need not count as noise
            variance = np.mean([each.var(ddof=1) for each in shares])
        else:
            variance = np.var(shares, ddof=1)
        return math.sqrt(variance * (1 / np.size(shares) + 1 / self._days_checked))

    def _out_of_reach(self, best: Trial) -> Unreachable:
        assert best.roster is not None
        counts, hours = best.counts, best.roster.courier_hours
        return self._unreachable(
            best.on_time.mean,
            f"{hours:,} courier-hours, {hours / self._work.sum():.1f} times the work of carrying "
            f"the orders one by one, delivered {best.on_time.mean:.1%}. "
            f"{best.share(counts.hopeless).mean:.1%} are promised before their food could arrive, "
            f"and {best.share(counts.avoidably_late).mean:.1%} were late for other reasons, such "
            "as the ride to the restaurant, slow vehicles or delays that nobody could foresee. "
            "Try another dispatcher, promise later times, or lower the target",
            "that was tried can",
        )

    def _unreachable(self, best: float, reason: str, can: str = "can") -> Unreachable:
        error = Unreachable(
            f"no fleet {can} deliver {self._target:.1%} of orders on time: {reason}"
        )
        error.best = best
        return error
