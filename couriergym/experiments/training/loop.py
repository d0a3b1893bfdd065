"""Runs a learner to the end of its budget, scoring and saving it on the way."""

import contextlib
import dataclasses
import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from tqdm import tqdm

from couriergym.agents.learner import Learner
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_number
from couriergym.experiments.evaluation.evaluator import validate
from couriergym.experiments.evaluation.statistics import means
from couriergym.experiments.reports.event_files import Board
from couriergym.experiments.runs import EVENTS, Curve, Run
from couriergym.experiments.training.checkpoints import Checkpoints

DEFAULT_SECONDS = 30
CURVE_POINTS = 20
_SHARE_FOR_SCORING = 0.2  # of a budget in seconds; a large task gets fewer points instead
_GROUPS = ("score", "train")
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
_SAME_PRESS_SECONDS = 1  # a sweep's worker hears of one Ctrl-C from the terminal and from the sweep

Point = dict[str, Any]  # `step`, `seconds`, the time `when`, and the `score` and `train` figures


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


def learn(
    learner: Learner, task: Task, run: Run, label: str | None, checkpoint_every: float | None
) -> float:
    """Start, or go on from the run's checkpoint. Returns the seconds spent over the whole run."""
    budget = Budget.of(**run.record["budget"])
    learner.learn(0, 1)  # compiles, which is not learning
    checkpoints = Checkpoints(run, learner, checkpoint_every)
    earlier, points = checkpoints.restore(_read_progress) or (0.0, [])
    done = min(budget.used(earlier, learner.steps), 1) * CURVE_POINTS
    hidden = None if label else True
    with (
        _board_of(run, points) as board,
        tqdm(None, label, CURVE_POINTS, initial=done, bar_format=_BAR, disable=hidden) as bar,
        _postponed_interrupts() as interrupts,
    ):
        began, scoring = time.perf_counter() - earlier, 0.0
        while True:
            seconds = time.perf_counter() - began
            used = budget.used(seconds, learner.steps)
            if used < 1 and ((stopping := bool(interrupts)) or checkpoints.is_due()):
                checkpoints.save({"seconds": seconds, "points": points})
                if stopping:
                    raise KeyboardInterrupt
                began = time.perf_counter() - seconds  # saving is not charged to the budget
            can_spare = budget.steps or scoring <= _SHARE_FOR_SCORING * seconds
            if (used * CURVE_POINTS >= len(points) and can_spare) or used >= 1:
                points.append(_score(learner, task, seconds))
                run.save_curve(_curve(points))
                _plot(board, points[-1])
                _announce(bar, label, points, min(used, 1))
                if used >= 1:
                    return seconds
                if len(points) == 1:  # scoring an untrained learner may compile
                    began = time.perf_counter() - seconds
                scoring += time.perf_counter() - began - seconds
            learner.learn(used, budget.steps - learner.steps if budget.steps else sys.maxsize)


def _read_progress(saved: dict[str, Any]) -> tuple[float, list[Point]]:
    points = [
        {"step": check_number("step", point["step"], 0, 1 << 62, whole=True)}
        | {name: float(point[name]) for name in ("seconds", "when")}
        | {name: {key: float(n) for key, n in point[name].items()} for name in _GROUPS}
        for point in saved["points"]
    ]
    return check_number("seconds", saved["seconds"], 0), points


def _score(learner: Learner, task: Task, seconds: float) -> Point:
    scores = validate(learner.model().policy(), task)
    moment = {"step": learner.steps, "seconds": seconds, "when": time.time()}
    return moment | {"score": means(scores), "train": learner.statistics()}


def _curve(points: list[Point]) -> Curve:
    return [{"step": each["step"], "seconds": each["seconds"], **each["score"]} for each in points]


@contextlib.contextmanager
def _board_of(run: Run, points: list[Point]) -> Iterator[Board]:
    """Events are written afresh, since those after the checkpoint are about to come again."""
    for stale in (run.folder / EVENTS).glob("events.out.tfevents.*"):
        stale.write_bytes(b"")  # a running TensorBoard would wait for ever on a file that is gone
    with Board(run.folder / EVENTS) as board:
        board.start_over()
        for point in points:
            _plot(board, point)
        yield board


def _plot(board: Board, point: Point) -> None:
    for group in _GROUPS:
        board.scalars(group, point[group], point["step"], point["when"])


def _announce(bar: tqdm, label: str | None, points: list[Point], used: float) -> None:
    news = f"{points[-1]['step']:,} steps, return {points[-1]['score']['return']:,.1f}"
    bar.set_postfix_str(news, refresh=False)
    bar.update(used * CURVE_POINTS - bar.n)
    if label and bar.disable and (len(points) % 4 == 1 or used == 1):  # not a terminal
        logging.getLogger("couriergym").info("%s: %3.0f%%, %s", label, used * 100, news)


@contextlib.contextmanager
def _postponed_interrupts() -> Iterator[list[float]]:
    """Lists the times of Ctrl-C, to let the learner end its update. A second one stops at once."""
    times: list[float] = []

    def postpone(*_: object) -> None:
        times.append(time.monotonic())
        if times[-1] - times[0] > _SAME_PRESS_SECONDS:
            raise KeyboardInterrupt

    usual = signal.default_int_handler
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not usual:
        yield times
        return
    signal.signal(signal.SIGINT, postpone)
    try:
        yield times
    finally:
        signal.signal(signal.SIGINT, usual)
