"""`export`: record any policy's episodes as arrays, for offline learning."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from couriergym.data import files
from couriergym.envs.buffers import Buffers
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator, Task
from couriergym.envs.tasks import as_task
from couriergym.errors import InputError
from couriergym.experiments.decision_rows import decision_rows
from couriergym.experiments.evaluation.evaluator import check_episodes, check_seed, evaluate
from couriergym.experiments.evaluation.policies import as_policy
from couriergym.experiments.runs import plain
from couriergym.world.compiled import Array

FORMAT = 1
MAX_BYTES = 2 << 30
EXPORT_SEED = 10_000_000  # past every episode that `compare` plays by default
_EPISODES, _EPISODES_OF_SETS = 100, 3


def export(
    policy: Any,
    env: str | Task = "Grid-v0",
    settings: Mapping[str, Any] | None = None,
    *,
    episodes: int | None = None,
    seed: int = EXPORT_SEED,
    out: files.PathLike | None = None,
) -> dict[str, Array]:
    """Play episodes with seeds from `seed` on, and return a row for each step of each agent.

    Rows run by episode, then agent, then time. They also go to the new .npz file `out`, if given.
    """
    path = None if out is None else files.require_new_file(out, ".npz")
    task = as_task(env, settings)
    is_recorded_market = task.distinct_episodes and "period" in task.settings
    if is_recorded_market and isinstance(env, str) and "period" not in (settings or {}):
        task = as_task(env, {**(settings or {}), "period": "earlier"})  # `compare` plays the later
    if episodes is None:
        usual = _EPISODES if task.is_discrete else _EPISODES_OF_SETS
        episodes = min(usual, task.distinct_episodes or usual)
    record = _record_decisions if task.has_decisions else _record_steps
    rows = record(as_policy(policy, task), task, check_episodes(episodes, task), check_seed(seed))
    about = {"env": task.env_id, "settings": task.settings, "seed": seed, "notes": task.notes}
    arrays = rows | {
        "format": np.array(FORMAT),
        "observation_names": np.array(list(task.simulator().columns)),
        "about": np.array(json.dumps(plain(about | {"policy": policy}))),
    }
    if path is not None:
        save = np.savez if task.is_discrete else np.savez_compressed  # sets are mostly padding
        with files.new_file(path, "wb") as file:
            save(file, allow_pickle=False, **arrays)
    return arrays


def _record_steps(policy: Policy, task: Task, episodes: int, seed: int) -> dict[str, Array]:
    recorder = _Recorder(policy, episodes)
    evaluate(recorder, task, episodes, seed, "export")
    return recorder.rows()


def _record_decisions(policy: Policy, task: Task, episodes: int, seed: int) -> dict[str, Array]:
    batches = []
    for first in range(0, episodes, task.worlds_at_once):
        simulator: Any = task.simulator(min(task.worlds_at_once, episodes - first))
        batches.append(rows := decision_rows(policy, simulator, seed + first))
        rows["episode"] += first
        if sum(part.nbytes for part in rows.values()) * episodes > MAX_BYTES * simulator.num_worlds:
            raise _too_large(episodes, task)
    return _joined(batches)


def _joined(batches: list[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([batch.pop(name) for batch in batches]) for name in [*batches[0]]}


def _too_large(episodes: int, task: Task) -> InputError:
    ways = ["export fewer at a time, with different seeds"] * (episodes > 1)
    if not task.is_discrete:
        ways.append("make each smaller, with a longer tick_seconds or a lower demand_scale")
    return InputError(
        f"{episodes:,} of these episodes would pass the limit of {MAX_BYTES / 2**30:g} GB; "
        f"{', or '.join(ways) or 'make the episode shorter'}"
    )


class _Recorder(Policy):
    """Plays `policy`, keeping a copy of the buffers before each step and after the last."""

    def __init__(self, policy: Policy, episodes: int) -> None:
        self._policy, self._episodes, self._recorded = policy, episodes, 0
        self._frames: list[Buffers] = []
        self._batches: list[dict[str, Array]] = []

    def start(self, simulator: Simulator, seed: int) -> None:
        self._close_batch()
        self._simulator = simulator
        self._policy.start(simulator, seed)
        self._policy.require_actions()
        # A row holds two observations, and every batch is about as long as this one.
        per_world = 2 * sum(array.nbytes for array in simulator.buffers) / simulator.num_worlds
        self._most_frames = MAX_BYTES / (per_world * self._episodes)

    def act(self, observations: Array, masks: Array) -> Array:
        if len(self._frames) > self._most_frames:
            raise _too_large(self._episodes, self._simulator.task)
        self._keep_frame()
        return self._policy.act(observations, masks)

    def rows(self) -> dict[str, Array]:
        self._close_batch()
        return _joined(self._batches)

    def _keep_frame(self) -> None:
        self._frames.append(Buffers(*map(np.copy, self._simulator.buffers)))

    def _close_batch(self) -> None:
        if not self._frames:
            return
        self._keep_frame()
        played = Buffers(*map(np.stack, zip(*self._frames, strict=True)))
        self._frames, simulator = [], self._simulator
        in_play = ~(played.terminated | played.truncated)[:-1].T
        world, agent, step = np.nonzero(in_play[:, None].repeat(simulator.num_agents, 1))
        before, after = (step, world, agent), (step + 1, world, agent)
        self._batches.append(
            {
                "episode": self._recorded + world,
                "agent": agent.copy(),
                "observations": played.observations[before],
                "masks": played.masks[before],
                "actions": played.actions[after],
                "rewards": simulator.task.shared_out(played.rewards)[after],
                "elapsed": played.elapsed[after[:2]],
                "next_observations": played.observations[after],
                "next_masks": played.masks[after],
                "terminated": played.terminated[after[:2]],
                "truncated": played.truncated[after[:2]],
            }
        )
        if not simulator.task.is_discrete:  # too large to keep twice, and the next row has them
            del self._batches[-1]["next_observations"], self._batches[-1]["next_masks"]
        self._recorded += simulator.num_worlds
