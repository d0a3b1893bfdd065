"""The couriers' seat of a batch of days. Its subclasses say where each tick's plan comes from."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from couriergym.envs.day_fleet.observing import COLUMNS
from couriergym.envs.day_fleet.rounds import Reward, end_step, play_round
from couriergym.envs.day_fleet.scores import fleet_scores
from couriergym.envs.day_fleet.seating import choose_agents, count_agents
from couriergym.envs.day_fleet.state import make_fleets
from couriergym.envs.dispatch.day_simulator import DaySimulator, ids_at
from couriergym.envs.dispatch.scenario import Scenario
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Task
from couriergym.errors import InputError
from couriergym.world.actions import NUM_ACTIONS, Action
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, bind
from couriergym.world.day import Terms
from couriergym.world.days.conditions import Conditions

_USUAL_KM = 3.0


class Seat(NamedTuple):
    """The days, and who among their couriers plays for what."""

    scenario: Scenario
    conditions: Conditions
    platform_reward: str = "wait"
    reward: Reward = Reward.EARNINGS
    agent_share: float = 1.0
    cost_per_km: float | None = None  # in place of each vehicle's own


class Decisions(NamedTuple):
    """A row for each courier who has something to decide."""

    worlds: Array
    agents: Array
    observations: Array
    masks: Array
    rewards: Array  # since that courier's last decision, or the start of its day
    elapsed: Array  # the same, in ticks


def usual_pay(terms: Terms) -> float:
    """The unit in which couriers see money, so that a policy suits any currency."""
    return terms.pay_per_order + _USUAL_KM * terms.pay_per_km or 1.0


class FleetSimulator(DaySimulator):
    seat = "courier"
    work_per_number = 0  # a dispatcher plans for the whole batch

    def __init__(
        self, task: Task, num_worlds: int, seat: Seat, host: DaySimulator | None = None
    ) -> None:
        shifts = seat.scenario.room.shifts
        agents = count_agents(shifts, seat.agent_share)
        days = seat.scenario, seat.conditions, seat.platform_reward
        super().__init__(task, num_worlds, NUM_ACTIONS, COLUMNS, *days, agents, host)
        self.terms, self.fleets = seat, make_fleets(self.num_worlds, agents, shifts)
        self._opening = np.zeros(self.num_worlds, bool)
        self._bind()

    def _bind(self) -> None:
        worlds, reward = (self.platforms, self.truths, self.plans), self.terms.reward.value
        own = self.fleets, self.buffers
        self.take_answers = bind(play_round, *worlds, *own, self._opening, reward, self.pays_delay)
        self.end_step = bind(end_step, self.platforms, *own, reward)
        super()._bind()

    def _stepper(self, worlds: slice) -> Callable[[], int]:
        return self.take_answers

    def committer(self, worlds: slice = slice(None)) -> Callable[[], int]:
        raise InputError("it is a dispatcher, so give it as the setting dispatcher")

    @property
    def is_between_ticks(self) -> Array:
        return ~(self.fleets.is_open | self.platforms.clocks["finished"])

    def open_ticks(self, which: Array) -> None:
        """Commit those worlds' plans, and put the first questions of their tick."""
        if which.any():
            self._opening[:] = which
            status = self.take_answers()
            self._opening[:] = False
            if status < 0:
                raise self.infeasible(~status)

    def restart(self, which: Array) -> None:
        """Play those worlds' next days as far as their first tick."""
        self._load_days(which)
        self.seat_agents(which)
        self.open_ticks(which)
        self.fleets.worlds["began"][which] = self.platforms.clocks["now"][which]

    def seat_agents(self, which: Array) -> None:
        """In days that have just been loaded."""
        fleets, buffers = self.fleets, self.buffers
        for index in np.flatnonzero(which).tolist():
            for array in (*fleets, *buffers[1:3], buffers.terminated):
                array[index : index + 1].view(np.uint8)[:] = 0
            buffers.masks[index, :, Action.STAY] = 1
            world, placed = fleets.worlds[index], self.placed[index]
            world["order_weight"], world["busiest"] = 1.0, NONE
            world["usual_pay"] = usual_pay(placed.day.terms)
            fleets.cells["kitchen"][index] = fleets.agents["asked_at"][index] = NONE
            shifts = self.truths.shifts[index, : len(placed.day.couriers)]
            seats, (seed, begun) = (
                fleets.seats[index, : len(shifts)],
                self._episodes[index].tolist(),
            )
            seats["agent"] = choose_agents(shifts["person"], self.terms.agent_share, [seed, begun])
            shifts["has_policy"], cost = seats["agent"] != NONE, self.terms.cost_per_km
            own_costs = placed.of_vehicles("cost_per_km", 0.0)[shifts["row"]]
            seats["cost_per_metre"] = (own_costs if cost is None else cost) / 1000

    def decisions(self) -> Decisions:
        """Those that wait for an answer. They are copies."""
        self.require_started()
        rows, buffers = np.flatnonzero(self.fleets.is_asked), self.buffers
        seen = (part.reshape(-1, part.shape[-1]).take(rows, 0) for part in buffers[1:3])
        agents = self.fleets.agents.reshape(-1)
        since = agents["reward"][rows], agents["elapsed"][rows]
        return Decisions(*np.divmod(rows, self.num_agents), *seen, *since)  # type: ignore[call-arg]

    def answer(self, actions: Array) -> int:
        """Step on an action for each of `decisions`. Returns how many worlds are finished."""
        self.require_started()
        self.write_answers(actions)
        return self.advance()

    def write_answers(self, actions: Array) -> None:
        rows, given = np.flatnonzero(self.fleets.is_asked), np.asarray(actions)
        if given.shape != rows.shape:
            raise InputError(
                f"expected an action for each of {len(rows)} decisions, not {given.shape}"
            )
        if len(rows) and given.dtype.kind not in "iu":
            raise self.bad_action(given.tolist()[0])
        if len(rows) and (given.min() < 0 or given.max() >= NUM_ACTIONS):
            raise self.bad_action(given[(given < 0) | (given >= NUM_ACTIONS)][0].item())
        self.buffers.actions.reshape(-1)[rows] = given

    def ask(self, policy: Policy) -> None:
        """Write a policy's actions, unless nobody has anything to decide."""
        if not self.fleets.is_asked.any():
            return
        if policy.takes_any_rows:
            asked = self.decisions()
            actions = policy.act(asked.observations[:, None], asked.masks[:, None])
            self.write_answers(np.reshape(actions, -1))
        else:
            self._take(policy.act(self.buffers.observations, self.buffers.masks))

    def last_rewards(self) -> Array:
        """[worlds, agents]: the reward since each one's latest decision."""
        is_team = self.terms.reward == Reward.TEAM
        so_far = self.fleets.worlds["team_return"][:, None] if is_team else self.fleets.returns
        return so_far - self.fleets.agents["return_then"]

    def scores(self) -> dict[str, Array]:
        customers = super().scores()
        for name in "rejections", "share_declined", "return", "forbidden_actions":
            customers.pop(name, None)
        own = fleet_scores(self.platforms, self.truths, self.fleets)
        return {"return": self.fleets.paid.sum(1)} | own | customers

    def look(self, worlds: slice) -> None:
        """Every round leaves the observations up to date."""

    def row_ids(self, index: int) -> tuple[Array, Array]:
        """Each agent's order on offer, and the courier that it is; None where there is none."""
        day, fleets = self.placed[index].day, self.fleets
        slots = np.where(fleets.is_asked[index], fleets.agents["order"][index], NONE)
        agents, rows = fleets.seats["agent"][index], np.full(self.num_agents, NONE)
        seated = np.flatnonzero(self.truths.shifts["has_policy"][index])
        rows[agents[seated]] = self.truths.shifts["row"][index, seated]
        return ids_at(day.orders.ids, slots), ids_at(day.couriers.ids, rows)

    def _changing(self) -> list[Array]:
        return [*super()._changing(), *self.fleets]
