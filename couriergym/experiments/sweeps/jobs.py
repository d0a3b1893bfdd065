"""One job of a study: checking it, running it, and reading its result."""

import json
import shutil
import traceback
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from couriergym.agents.catalogue import make_learner, make_options, training_task
from couriergym.data import files
from couriergym.envs.simulator import Task
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError, check_number
from couriergym.experiments.evaluation.evaluator import evaluate
from couriergym.experiments.evaluation.policies import as_policy, tried_policy
from couriergym.experiments.evaluation.statistics import means
from couriergym.experiments.runs import DAMAGE, RECORD, Run, read_curve
from couriergym.experiments.sweeps.studies import Job
from couriergym.experiments.training.train import resume, train

FORMAT = 1
RESULT, RUN = "result.json", "run"
THREAD_LIMITS = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA")}

Result = dict[str, Any]  # a job's result.json: `means`, each episode's `returns`, and its `curve`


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
            for job in named.values():
                _check_policy(job, task)
        except InputError as error:
            raise InputError(f"{label}: {error}") from None


def _check_policy(job: Job, task: Task) -> None:
    if job.seed is None:
        tried_policy(job.name, job.policy, task)
        return
    options = make_options(job.policy, job.options, task)
    practice = training_task(job.policy, task, options)
    if job.policy == "q-learning":  # a network fits any task, and PyTorch takes seconds to load
        make_learner(job.policy, practice, job.seed, options, "cpu")


def run_job(job: Job, task: Task, home: Path, checkpoint_every: float | None) -> None:
    """Do what is left of `job`, and write its result to `home`."""
    run = None if job.seed is None else _trained(job, job.seed, task, home / RUN, checkpoint_every)
    player = as_policy(run or job.policy)
    episodes = min(job.episodes, task.distinct_episodes or job.episodes)
    scores = evaluate(player, task, episodes, job.evaluation_seed)
    result: Result = {"format": FORMAT, "curve": run.curve() if run else []}
    result |= {"means": means(scores), "returns": scores["return"].tolist()}
    with files.whole_file(home / RESULT) as file:
        json.dump(result, file)


def _trained(job: Job, seed: int, task: Task, out: Path, checkpoint_every: float | None) -> Run:
    manner: dict[str, Any] = {"checkpoint_every": checkpoint_every, "progress": False}
    if (out / RECORD).exists():
        return resume(out, task, **manner)
    shutil.rmtree(out, ignore_errors=True)  # part of a run that was on its way from a cluster
    budget: dict[str, Any] = {"seconds": job.seconds, "steps": job.steps}
    return train(job.policy, task, out=out, seed=seed, options=job.options, **budget, **manner)


def read_result(job: Job, home: Path) -> Result | None:
    """None if there is none, or if it is damaged: the job can make it again."""
    try:
        result = json.loads((home / RESULT).read_bytes())
        if (version := result["format"]) == FORMAT:
            returns = [float(value) for value in result["returns"]]
            check_number("episodes", len(returns), 1, job.episodes)
            scores = {name: float(value) for name, value in result["means"].items()}
            return {"curve": read_curve(result["curve"]), "means": scores, "returns": returns}
    except DAMAGE:
        return None
    raise InputError(f"{home / RESULT} has format {version!r}, and this couriergym reads {FORMAT}")
