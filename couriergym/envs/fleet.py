"""The PettingZoo views of a fleet: each courier is an agent."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec_wrapper
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from couriergym.envs.view import SimulatorView, agent_names, box, joint_columns
from couriergym.errors import InputError, check_number
from couriergym.world.compiled import Array

Observations = dict[str, Array]
Infos = dict[str, dict[str, Any]]


class FleetEnv(SimulatorView, ParallelEnv[str, Array, int]):
    def __init__(self, env_id: str, render_mode: str | None = None, **settings: Any) -> None:
        self._open(env_id, 1, render_mode, settings)
        self.metadata = {**self.metadata, "name": env_id, "is_parallelizable": True}
        self.observation_names = tuple(self.simulator.columns)
        self.possible_agents = agent_names(self.simulator)
        self.agents: list[str] = []
        self.state_space = box(joint_columns(self.simulator))
        self.observation_spaces = dict.fromkeys(self.possible_agents, box(self.simulator.columns))
        self.action_spaces = {
            agent: spaces.Discrete(self.simulator.num_actions) for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        self.simulator.reset(seed, options)
        return self._resume()

    def step(
        self, actions: dict[str, int]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        agents, buffers = self.agents, self.simulator.buffers
        if not agents:
            raise ResetNeeded("no episode is in play; call reset() first")
        if not isinstance(actions, Mapping):
            raise InputError(f"actions must map each courier to its action, not {actions!r}")
        if actions.keys() != self.action_spaces.keys():
            odd = sorted(map(str, actions.keys() ^ self.action_spaces.keys()))
            raise InputError(f"every courier needs one action; missing or unknown: {odd[:5]}")
        finished = self.simulator.step([actions[agent] for agent in agents]) > 0
        rewards = self.simulator.task.shared_out(buffers.rewards[0]).tolist()
        observations, infos = self._resume(finished)
        by_agent = dict(zip(agents, rewards, strict=True))
        ends = dict.fromkeys(agents, False), dict.fromkeys(agents, finished)
        return observations, by_agent, *ends, infos

    def as_action(self, actions: Array) -> dict[str, int]:
        return dict(zip(self.possible_agents, actions[0].tolist(), strict=True))

    def state(self) -> Array:
        """Every courier's observation, in one row."""
        return self.simulator.buffers.observations.flatten()

    def action_masks(self) -> dict[str, Array]:
        return dict(zip(self.possible_agents, self.simulator.buffers.masks[0].copy(), strict=True))

    def scores(self) -> dict[str, float]:
        """The fleet's episode so far: return, deliveries, lost orders and so on."""
        return {name: values.item() for name, values in self.simulator.scores().items()}

    def set_state(self, state: Any) -> tuple[Observations, Infos]:
        """Go back to a snapshot. Returns its observations and infos, as `reset` does."""
        self.simulator.set_state(state)
        return self._resume(bool(self.simulator.finished[0]))

    def _resume(self, finished: bool = False) -> tuple[Observations, Infos]:
        agents, buffers = self.possible_agents, self.simulator.buffers
        self.agents = [] if finished else agents.copy()
        elapsed = buffers.elapsed.item()
        infos = {
            agent: {"action_mask": mask, "elapsed": elapsed}
            for agent, mask in zip(agents, buffers.masks[0].copy(), strict=True)
        }
        return dict(zip(agents, buffers.observations[0].copy(), strict=True)), infos


class _TakingTurns(parallel_to_aec_wrapper):
    def step(self, action: Any) -> None:
        # The world steps only after the last turn, too late to tell who gave a bad action.
        if not self.truncations[self.agent_selection]:
            last = self.env.simulator.num_actions - 1
            check_number("an action", getattr(action, "tolist", lambda: action)(), 0, last, True)
        super().step(action)


def aec_env(env_id: str, **settings: Any) -> AECEnv[str, Array, int]:
    """Couriers choose in turn, and the world steps after the last."""
    return OrderEnforcingWrapper(_TakingTurns(FleetEnv(env_id, **settings)))
