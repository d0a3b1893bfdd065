"""The PettingZoo views of `DayFleet-v0`, where few agents have something to decide at a time."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from couriergym.envs.day_fleet.both_seats import BothSeatsSimulator
from couriergym.envs.day_fleet.global_state import GlobalState
from couriergym.envs.day_fleet.simulator import FleetSimulator
from couriergym.envs.day_fleet.task import DayFleetTask
from couriergym.envs.simulator import Simulator, Task
from couriergym.envs.views.base import box
from couriergym.envs.views.fleet import (
    FleetView,
    Infos,
    Observations,
    ParallelFleetEnv,
    TurnTakingEnv,
)
from couriergym.errors import InputError
from couriergym.world.compiled import Array

DISPATCHER = "dispatcher"


class _DayFleetView(FleetView):
    simulator: FleetSimulator

    def __init__(self, env_id: str, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__(env_id, render_mode, **settings)
        self._couriers = self.possible_agents.copy()
        if (dispatch := self._dispatch) is not None:
            self.possible_agents.append(DISPATCHER)
            self.observation_spaces[DISPATCHER] = box(dispatch.columns)
            self.action_spaces[DISPATCHER] = spaces.Discrete(dispatch.num_actions)

    def _make_simulator(self, task: Task, num_worlds: int) -> Simulator:
        assert isinstance(task, DayFleetTask)
        return task.both_seats() if task.seats_dispatcher else task.simulator(num_worlds)

    @property
    def _dispatch(self) -> Simulator | None:
        return self.simulator.dispatch if isinstance(self.simulator, BothSeatsSimulator) else None

    def _describe_state(self) -> spaces.Box:
        self._state = GlobalState(self.simulator.scenario)
        self.state_names = tuple(self._state.columns)
        return box(self._state.columns)

    def state(self) -> Array:
        """The clock, every shift and every open order."""
        self.simulator.require_started()
        return self._state.of(self.simulator, 0)

    def courier_ids(self) -> dict[str, str | None]:
        """The courier that each agent is on this day; None for those that it has no need of."""
        self.simulator.require_started()
        return dict(zip(self._couriers, self.simulator.row_ids(0)[1], strict=True))

    def _rows(self, name: str) -> list[Array]:
        """Copies of every agent's row of a buffer."""
        seats = filter(None, (self.simulator, self._dispatch))
        return [row for seat in seats for row in getattr(seat.buffers, name)[0].copy()]

    def action_masks(self) -> dict[str, Array]:
        return self._by_agent(self._rows("masks"))

    def _reward_row(self) -> Array:
        own, dispatch = super()._reward_row(), self._dispatch
        return own if dispatch is None else np.append(own, dispatch.buffers.rewards)

    def _deciding(self) -> Array:
        asked, simulator = self.simulator.fleets.is_asked[0], self.simulator
        is_shared = isinstance(simulator, BothSeatsSimulator)
        return np.append(asked, simulator.dispatcher_decides) if is_shared else asked  # type: ignore[attr-defined]

    def _look(self) -> tuple[Observations, Infos]:
        elapsed = self.simulator.buffers.elapsed.item()
        infos = [
            {"action_mask": mask, "elapsed": elapsed, "is_deciding": is_deciding}
            for mask, is_deciding in zip(
                self._rows("masks"), self._deciding().tolist(), strict=True
            )
        ]
        return self._by_agent(self._rows("observations")), self._by_agent(infos)

    def _step(self, actions: Any) -> int:
        if (dispatch := self._dispatch) is not None:
            dispatch.buffers.actions[:] = self._checked(actions[-1], dispatch)
        return self.simulator.step([actions[: len(self._couriers)]])

    def _require_one_seat(self) -> None:
        if self._dispatch is not None:
            raise InputError('a policy plays one seat, so name a dispatcher in place of "agent"')


class ParallelDayFleetEnv(_DayFleetView, ParallelFleetEnv):
    """An agent with nothing to decide sees zeros, and its action is ignored."""

    def player(self, choose: Any) -> Any:
        self._require_one_seat()
        return super().player(choose)


class TurnTakingDayFleetEnv(_DayFleetView, TurnTakingEnv):
    """Only agents with something to decide get a turn, with the reward since their last."""

    _turns: list[int]  # of this round, still to come, the next one last

    def __init__(self, env_id: str, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__(env_id, render_mode, **settings)
        self.metadata["is_parallelizable"] = False
        self._numbers = {agent: number for number, agent in enumerate(self.possible_agents)}

    def _seat_of(self, number: int) -> tuple[Simulator, int]:
        dispatch = self._dispatch if number == len(self._couriers) else None
        return (self.simulator, number) if dispatch is None else (dispatch, 0)

    def observe(self, agent: str) -> Array:
        self.simulator.require_started()
        seat, row = self._seat_of(self._numbers[agent])
        return seat.buffers.observations[0, row].copy()

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ResetNeeded("no episode is in play; call reset() first")
        if self.terminations[self.agent_selection]:
            self._leave(action)
            return
        seat, row = self._seat_of(self._turns[-1])
        seat.buffers.actions[0, row] = self._checked(action, seat)
        self._turns.pop()
        if seat is not self.simulator:
            self._undispatched = 0.0  # ticks since the dispatcher's turn
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.rewards |= dict.fromkeys(self._paid, 0.0)
        self._paid: dict[str, float] = {}
        if not self._turns:
            self._play_round()
        self._select()

    def _play_round(self) -> None:
        self._play_to_decisions(must_step=True)
        paid = np.flatnonzero(self._owed).tolist()
        self._paid = {self.possible_agents[number]: self._owed.item(number) for number in paid}
        self._owed[:] = 0
        self.rewards |= self._paid
        for agent, reward in self._paid.items():
            self._cumulative_rewards[agent] += reward

    def _play_to_decisions(self, must_step: bool) -> None:
        simulator, asked = self.simulator, self._asked
        while must_step or not (self._deciding().any() or simulator.finished[0]):
            simulator.advance()
            self._owed += self._reward_row()
            self._undispatched += simulator.buffers.elapsed.item()
            must_step = False
        self._turns = np.flatnonzero(self._deciding())[::-1].tolist()
        self._asked: list[int] = self._turns.copy()
        for number in *asked, *self._asked:
            self.infos[self.possible_agents[number]] = self._info(number)
        if simulator.finished[0]:
            self.terminations = dict.fromkeys(self.agents, True)

    def _info(self, number: int) -> dict[str, Any]:
        seat, row = self._seat_of(number)
        agents = self.simulator.fleets.agents
        elapsed = agents["elapsed"].item(0, row) if seat is self.simulator else self._undispatched
        return {"action_mask": seat.buffers.masks[0, row].copy(), "elapsed": elapsed}

    def _select(self) -> None:
        self.agent_selection = self.possible_agents[self._turns[-1] if self._turns else 0]

    def player(self, choose: Any) -> Any:
        self._require_one_seat()
        this_round, actions = None, []

        def act() -> int | None:
            nonlocal this_round, actions
            self.simulator.require_started()
            if not self._turns:
                return None
            if this_round is not self._asked:
                this_round, actions = self._asked, choose()[0].tolist()
            return actions[self._turns[-1]]

        return act

    def _resume(self) -> None:
        self.agents = agents = self.possible_agents.copy()
        self.rewards, self._cumulative_rewards = (dict.fromkeys(agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(agents, False) for _ in range(2))
        self._owed, self._paid = np.zeros(len(agents)), {}
        self._asked, self.infos, self._undispatched = list(range(len(agents))), {}, 0.0
        self._play_to_decisions(must_step=False)
        self._select()
