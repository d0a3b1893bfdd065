"""The PettingZoo views of a fleet: each courier is an agent."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv, ParallelEnv

from couriergym.envs.simulator import Simulator
from couriergym.envs.space_labels import label_spaces
from couriergym.envs.views.base import SimulatorView, agent_names, box, joint_columns
from couriergym.errors import InputError
from couriergym.world.compiled import Array

Observations = dict[str, Array]
Infos = dict[str, dict[str, Any]]


class FleetView(SimulatorView):
    def __init__(self, env_id: str, render_mode: str | None = None, **settings: Any) -> None:
        self._open(env_id, 1, render_mode, settings)
        self.metadata |= {"name": env_id, "is_parallelizable": True}
        self.observation_names = tuple(self.simulator.columns)
        self.possible_agents = agent_names(self.simulator)
        self.agents: list[str] = []
        self.state_space = self._describe_state()
        self.observation_spaces: dict[str, Any] = dict.fromkeys(
            self.possible_agents, box(self.simulator.columns)
        )
        self.action_spaces: dict[str, Any] = {
            agent: spaces.Discrete(self.simulator.num_actions) for agent in self.possible_agents
        }
        own = *self.observation_spaces.values(), *self.action_spaces.values()
        label_spaces(self.simulator.task, *own)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self.simulator.reset(seed, options)
        return self._resume()

    def _describe_state(self) -> spaces.Box:
        return box(joint_columns(self.simulator))

    def state(self) -> Array:
        """Every courier's observation, in one row."""
        self.simulator.require_started()
        return self.simulator.buffers.observations.flatten()

    def action_masks(self) -> dict[str, Array]:
        return self._by_agent(self.simulator.buffers.masks[0].copy())

    def _by_agent(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.possible_agents, values, strict=False))

    def _rewards(self) -> dict[str, float]:
        return self._by_agent(self._reward_row().tolist())

    def _reward_row(self) -> Array:
        return self.simulator.task.shared_out(self.simulator.buffers.rewards[0])

    def _step(self, actions: Any) -> int:
        return self.simulator.step([actions])

    def _checked(self, action: Any, seat: Simulator) -> int:
        try:
            number = operator.index(action)
        except TypeError:
            number = -1
        if not 0 <= number < seat.num_actions:
            raise seat.bad_action(action)
        return number

    def _look(self) -> tuple[Observations, Infos]:
        buffers = self.simulator.buffers
        elapsed = buffers.elapsed.item()
        infos = [{"action_mask": mask, "elapsed": elapsed} for mask in buffers.masks[0].copy()]
        return self._by_agent(buffers.observations[0].copy()), self._by_agent(infos)


class ParallelFleetEnv(FleetView, ParallelEnv[str, Array, int]):
    def step(
        self, actions: dict[str, int]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        agents = self.agents
        if not agents:
            raise ResetNeeded("no episode is in play; call reset() first")
        if not isinstance(actions, Mapping):
            raise InputError(f"actions must map each courier to its action, not {actions!r}")
        if actions.keys() != self.action_spaces.keys():
            odd = sorted(map(str, actions.keys() ^ self.action_spaces.keys()))
            raise InputError(f"every courier needs one action; missing or unknown: {odd[:5]}")
        finished = self._step([actions[agent] for agent in self.possible_agents]) > 0
        if finished:
            self.agents = []
        observations, infos = self._look()
        buffers = self.simulator.buffers
        ends = (
            dict.fromkeys(agents, end.item()) for end in (buffers.terminated, buffers.truncated)
        )
        return observations, self._rewards(), next(ends), next(ends), infos

    def as_action(self, actions: Array) -> dict[str, int]:
        return self._by_agent(actions[0].tolist())

    def _resume(self) -> tuple[Observations, Infos]:
        self.agents = [] if self.simulator.finished[0] else self.possible_agents.copy()
        return self._look()


class TurnTakingEnv(FleetView, AECEnv[str, Array, int | None]):
    """Couriers choose in turn, and the world steps after the last.

    PettingZoo's own conversion is several times slower, hides `scores` and `set_state`, and blames
    the last courier for any bad action.
    """

    _steps_in = "_play_round"
    agent_selection: str
    terminations: dict[str, bool]
    truncations: dict[str, bool]
    infos: Infos
    rewards: dict[str, float]
    _cumulative_rewards: dict[str, float]
    _chosen: list[int]  # the actions of this round so far

    def observe(self, agent: str) -> Array:
        self.simulator.require_started()
        return self._observations[agent]

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ResetNeeded("no episode is in play; call reset() first")
        if self.truncations[self.agent_selection]:
            self._leave(action)
            return
        chosen = self._chosen
        chosen.append(self._checked(action, self.simulator))
        if len(chosen) == len(self.agents):
            self._play_round()
            return
        if len(chosen) == 1:
            self._clear_rewards()
        self.agent_selection = self.agents[len(chosen)]

    def _play_round(self) -> None:
        actions, self._chosen = self._chosen, []
        self.simulator.step([actions])
        self._begin_round(self._rewards())

    def _leave(self, action: Any) -> None:
        """As `_was_dead_step`, which goes through the whole fleet for each courier."""
        if action is not None:
            raise InputError(f"once the episode is over the only action is None, not {action!r}")
        if len(self.agents) == len(self.possible_agents):
            self._clear_rewards()
        agent = self.agents.pop(0)
        del self.terminations[agent], self.truncations[agent], self.infos[agent]
        del self.rewards[agent], self._cumulative_rewards[agent]
        self.agent_selection = self.agents[0] if self.agents else agent

    def player(self, choose: Callable[[], Array]) -> Callable[[], int | None]:
        this_round, actions = None, []

        def act() -> int | None:
            nonlocal this_round, actions
            self.simulator.require_started()
            if self.simulator.buffers.truncated[0]:
                return None
            if this_round is not self._observations:
                this_round, actions = self._observations, choose()[0].tolist()
            return actions[len(self._chosen)]

        return act

    def _resume(self) -> None:
        self._begin_round(dict.fromkeys(self.possible_agents, 0.0))

    def _begin_round(self, rewards: dict[str, float]) -> None:
        self.agents = agents = self.possible_agents.copy()
        self.agent_selection = agents[0]
        self._chosen = []
        self._observations, self.infos = self._look()
        self.rewards, self._cumulative_rewards = rewards, rewards.copy()
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = dict.fromkeys(agents, self.simulator.buffers.truncated.item())
