"""`sweep`: run a study's jobs on several cores, and only those that have no result yet."""

import json
import multiprocessing
import os
import shutil
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from tqdm import tqdm

from couriergym.data import files
from couriergym.envs.tasks import make_task
from couriergym.experiments.evaluation import evaluate
from couriergym.experiments.policies import as_policy
from couriergym.experiments.statistics import means
from couriergym.experiments.studies import Job, read_study
from couriergym.experiments.sweep_summary import Result, write_summaries
from couriergym.experiments.training import one_thread, train

RESULT = "result.json"
FORMAT = 1


def sweep(
    study: files.PathLike | Mapping[str, Any], out: files.PathLike, workers: int | None = None
) -> list[dict[str, Any]]:
    """Run what is missing of `study` into `out`, and return the rows of its summary.csv."""
    jobs, folder = read_study(study), Path(out)
    homes = {job.key: folder / "jobs" / job.key for job in jobs}
    missing = [job for job in jobs if not (homes[job.key] / RESULT).exists()]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers or os.cpu_count(), context) as pool:
        futures = [pool.submit(run_job, job, homes[job.key]) for job in missing]
        for future in tqdm(as_completed(futures), "jobs", len(futures), disable=None):
            future.result()
    results = [(job, json.loads((homes[job.key] / RESULT).read_bytes())) for job in jobs]
    return write_summaries(folder, results)


def run_job(job: Job, home: Path) -> None:
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir(parents=True)
    task = make_task(job.env, **job.settings)
    policy: Any = job.policy
    result: Result = {"format": FORMAT, "curve": []}
    if job.seed is not None:
        budget: dict[str, Any] = {"seconds": job.seconds, "steps": job.steps}
        policy = train(
            job.policy,
            task,
            out=home / "run",
            seed=job.seed,
            options=job.options,
            progress=False,
            **budget,
        )
        result["curve"] = policy.curve()
    player = as_policy(policy)
    with one_thread():
        scores = evaluate(player, task, job.episodes, job.evaluation_seed)
    result |= {"means": means(scores), "returns": scores["return"].tolist()}
    with files.whole_file(home / RESULT) as file:
        json.dump(result, file)
