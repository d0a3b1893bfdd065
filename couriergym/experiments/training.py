"""`train`: run a learner for a budget, scoring it as it goes, and keep the result in a folder."""

import contextlib
import dataclasses
import logging
import sys
import time
from collections.abc import Iterator, Mapping
from typing import Any

from tqdm import tqdm

from couriergym.agents.catalogue import make_learner, make_options, training_task
from couriergym.agents.learner import Learner, derived_seed
from couriergym.data import files
from couriergym.envs.tasks import Task, as_task
from couriergym.errors import InputError, check_number
from couriergym.experiments.board import Board
from couriergym.experiments.evaluation import evaluate
from couriergym.experiments.runs import EVENTS, Curve, Run
from couriergym.experiments.statistics import means

DEFAULT_SECONDS = 30
CURVE_POINTS = 20
_VALIDATION_SEED = derived_seed(0, "validation")  # the same episodes for every run


@dataclasses.dataclass(frozen=True)
class Budget:
    seconds: float | None
    steps: int | None

    @classmethod
    def of(cls, seconds: float | None, steps: int | None) -> "Budget":
        if seconds is not None and steps is not None:
            raise InputError("give a budget in seconds or in steps, not both")
        if steps is not None:
            return cls(None, check_number("steps", steps, 1, whole=True))
        return cls(
            check_number("seconds", DEFAULT_SECONDS if seconds is None else seconds, 0.01), None
        )

    def used(self, seconds: float, steps: int) -> float:
        return steps / self.steps if self.steps else seconds / (self.seconds or 1)


def train(
    agent: str,
    env: str | Task = "Grid-v0",
    settings: Mapping[str, Any] | None = None,
    *,
    out: files.PathLike,
    seconds: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    device: str = "cpu",
    progress: bool = True,
    pictures: bool | None = None,  # maps, a clip and HParams in TensorBoard; by default, `progress`
) -> Run:
    """Train `agent` on `env` with its `settings`, and write the run to the new folder `out`.

    The budget is `seconds` (30 by default) or environment `steps`; with steps, a seed repeats a
    run exactly. `options` changes the agent's hyperparameters.
    """
    budget, seed = Budget.of(seconds, steps), check_number("seed", seed, 0, whole=True)
    files.require_unused(out)
    task = as_task(env, settings)
    chosen = make_options(agent, options or {}, task)
    practice = training_task(agent, task)
    learner = make_learner(agent, practice, seed, chosen, device)
    run = Run.create(
        files.claim(out),
        agent=agent,
        env=task.env_id,
        settings=task.settings,
        task=task.fingerprint,
        notes=practice.notes,
        seed=seed,
        budget=vars(budget),
        options=vars(chosen),
        device=device,
    )
    with one_thread(), Board(run.folder / EVENTS) as board:
        curve = _learn(learner, task, budget, run, board, agent if progress else None)
    run.finish(learner.model(), steps=learner.steps, seconds=curve[-1]["seconds"])
    if progress if pictures is None else pictures:
        from couriergym.experiments.run_pictures import show_run

        with one_thread():
            show_run(run, learner.model().policy(), task)
    return run


def _learn(
    learner: Learner, task: Task, budget: Budget, run: Run, board: Board, label: str | None
) -> Curve:
    episodes = task.validation_episodes
    curve: Curve = []
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(None, label, CURVE_POINTS, bar_format=layout, disable=None if label else True) as bar:
        learner.learn(0, 1)  # compiles, which is not learning
        began = time.perf_counter()
        while True:
            used = budget.used(time.perf_counter() - began, learner.steps)
            if used * CURVE_POINTS >= len(curve) or used >= 1:
                point = {"step": learner.steps, "seconds": time.perf_counter() - began}
                scores = means(evaluate(learner.model().policy(), task, episodes, _VALIDATION_SEED))
                curve.append(point | scores)
                run.save_curve(curve)
                board.scalars("score", scores, learner.steps)
                board.scalars("train", learner.statistics(), learner.steps)
                news = f"{learner.steps:,} steps, return {scores['return']:,.1f}"
                bar.set_postfix_str(news, refresh=False)
                bar.update(min(used, 1) * CURVE_POINTS - bar.n)
                if label and bar.disable and (len(curve) % 4 == 1 or used >= 1):  # not a terminal
                    logging.getLogger("couriergym").info(
                        "%s: %3.0f%%, %s", label, min(used, 1) * 100, news
                    )
                if used >= 1:
                    return curve
            learner.learn(used, budget.steps - learner.steps if budget.steps else sys.maxsize)


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Our networks are so small that a second PyTorch thread only waits, and takes a core."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
