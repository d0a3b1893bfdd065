"""One job of a study: checking it, running it, and reading its result."""

import dataclasses
import json
import shutil
import traceback
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from couriergym.agents.catalogue import make_learner, make_options, training_task
from couriergym.data import files
from couriergym.envs.simulator import Task
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError, check_number
from couriergym.experiments.evaluation.evaluator import Scores, evaluate
from couriergym.experiments.evaluation.held_out import Episodes, choose_episodes
from couriergym.experiments.evaluation.policies import as_policy, provenance_of, tried_policy
from couriergym.experiments.evaluation.provenance import Provenance, all_days_of
from couriergym.experiments.evaluation.statistics import means
from couriergym.experiments.runs import DAMAGE, RECORD, Curve, Run, plain, read_curve
from couriergym.experiments.sweeps.studies import Job
from couriergym.experiments.training.train import resume, train
from couriergym.world.compiled import Array

FORMAT = 1
RESULT, RUN = "result.json", "run"
THREAD_LIMITS = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA")}


@dataclasses.dataclass(frozen=True)
class Result:
    """A job's result.json."""

    curve: Curve
    means: dict[str, float]
    scores: Scores  # by episode; 0.1.0 kept only the returns
    days: Array | None  # each episode's recorded day
    in_sample: bool
    trained_under: str
    stale: bool  # reused although its code or files may have changed


class Failure(NamedTuple):
    reason: str  # one line
    details: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        return cls(kind + " ".join(str(error).split()), "".join(traceback.format_exception(error)))


Outcomes = Generator[tuple[Job, Failure | None], None, None]  # as the jobs end


def check_jobs(jobs: Iterable[Job]) -> None:
    """Raise `InputError` for the first job whose settings, agent or policy cannot work."""
    tasks: dict[str, dict[str, Job]] = {}
    for job in jobs:
        tasks.setdefault(job.task, {}).setdefault(job.name, job)  # one seed stands for them all
    for label, named in tasks.items():
        first = next(iter(named.values()))
        try:
            task = make_task(first.env, **first.settings)
            test = _test_task(first, task)
            for job in named.values():
                _check_policy(job, task, test)
        except InputError as error:
            raise InputError(f"{label}: {error}") from None


def _test_task(job: Job, task: Task) -> Task:
    return make_task(job.env, **job.settings | job.test_settings) if job.test_settings else task


def _check_policy(job: Job, task: Task, test: Task) -> None:
    if job.seed is None:
        tried_policy(job.name, job.policy, test)
        _episodes(job, test, provenance_of(job.policy))
        return
    days = all_days_of(task)
    if days and not (job.test_settings or job.in_sample):
        raise InputError(
            f"{job.name} would be scored on the days that it trains on. Give other days in "
            "test_settings = { scenario = ... } or, for an in-sample score, in_sample = true"
        )
    _episodes(job, test, Provenance(days=days))
    options = make_options(job.policy, job.options, task)
    practice = training_task(job.policy, task, options)
    if job.policy == "q-learning":  # a network fits any task, and PyTorch takes seconds to load
        make_learner(job.policy, practice, job.seed, options, "cpu")


def _episodes(job: Job, test: Task, provenance: Provenance) -> tuple[int, Episodes]:
    count = min(job.episodes, test.distinct_episodes or job.episodes)
    learned = {job.name: provenance}
    return count, choose_episodes(test, count, job.evaluation_seed, learned, job.in_sample)


def run_job(job: Job, task: Task, home: Path, checkpoint_every: float | None) -> None:
    """Do what is left of `job`, whose settings give `task`, and write its result to `home`."""
    run = None if job.seed is None else _trained(job, job.seed, task, home / RUN, checkpoint_every)
    test, provenance = _test_task(job, task), provenance_of(run or job.policy)
    count, episodes = _episodes(job, test, provenance)
    scores = evaluate(as_policy(run or job.policy, test), test, count, episodes.seed)
    stored = {
        "format": FORMAT,
        "curve": run.curve() if run else [],
        "means": means(scores),
        "returns": scores.pop("return"),
        "scores": scores,
        "days": episodes.days,
        "in_sample": bool(episodes.in_sample),
        "trained_under": provenance.trained_under(test),
    }
    with files.whole_file(home / RESULT) as file:
        file.write(json.dumps(plain(stored)))


def _trained(job: Job, seed: int, task: Task, out: Path, checkpoint_every: float | None) -> Run:
    manner: dict[str, Any] = {"checkpoint_every": checkpoint_every, "progress": False}
    if (out / RECORD).exists():
        return resume(out, task, **manner)
    shutil.rmtree(out, ignore_errors=True)  # part of a run that was on its way from a cluster
    budget: dict[str, Any] = {"seconds": job.seconds, "steps": job.steps}
    return train(job.policy, task, out=out, seed=seed, options=job.options, **budget, **manner)


def read_result(job: Job, home: Path, stale: bool = False) -> Result | None:
    """None if there is none, or if it is damaged: the job can make it again."""
    try:
        result = json.loads((home / RESULT).read_bytes())
        if (version := result["format"]) == FORMAT:
            return _checked(result, job, stale)
    except DAMAGE:
        return None
    raise InputError(f"{home / RESULT} has format {version!r}, and this couriergym reads {FORMAT}")


def _checked(stored: dict[str, Any], job: Job, stale: bool) -> Result:
    count = check_number("episodes", len(stored["returns"]), 1, job.episodes, whole=True)
    listed = {"return": stored["returns"], **stored.get("scores", {})}
    scores = {name: np.array(values, float).reshape(count) for name, values in listed.items()}
    if (days := stored.get("days")) is not None:
        days = np.unique(np.array(days, int).reshape(count), return_inverse=True)[1]
    return Result(
        read_curve(stored["curve"]),
        {name: float(value) for name, value in stored["means"].items()},
        scores,
        days,
        bool(stored.get("in_sample")),
        str(stored.get("trained_under", "")),
        stale,
    )
