"""`sweep`: run a study's jobs on local cores or a cluster, and only those that have no result."""

import contextlib
import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from couriergym.data import files
from couriergym.errors import InputError, SweepError, check_flag, check_number
from couriergym.experiments.evaluation.score_rows import Row
from couriergym.experiments.runs import DAMAGE
from couriergym.experiments.sweeps.jobs import Failure, Outcomes, check_jobs, read_result
from couriergym.experiments.sweeps.local_workers import run_locally
from couriergym.experiments.sweeps.ray_workers import connected, run_on_ray
from couriergym.experiments.sweeps.staleness import INPUTS, input_digests, is_stale, set_aside
from couriergym.experiments.sweeps.studies import Job, read_study
from couriergym.experiments.sweeps.summary import labels, write_summaries
from couriergym.experiments.training.checkpoints import check_interval
from couriergym.paths import user_path

FORMAT = 1
MARKER, JOBS, FAILURES = "sweep.json", "jobs", "failures.csv"
ERROR = "error.txt"  # in a job's folder
_FAILURES_NAMED = 5
_log = logging.getLogger("couriergym")


def sweep(
    study: files.PathLike | Mapping[str, Any],
    out: files.PathLike,
    workers: int | None = None,
    *,
    ray: str | None = None,
    policies: Sequence[files.PathLike] = (),
    only: Sequence[str] = (),
    reuse_stale: bool = False,
    checkpoint_every: float | None = None,
) -> list[Row]:
    """Run what is missing of `study` into `out`, and return the rows of its summary.csv.

    Jobs run `workers` at a time (by default, one for each core), here or on the cluster at the
    address `ray`. `policies` are added to every task, and `only` keeps the tasks whose names match
    one of its patterns. If any job fails, the rest are summarised and `SweepError` is raised.
    A job runs again if its code or files may have changed, unless `reuse_stale`.
    """
    workers = None if workers is None else check_number("workers", workers, 1, whole=True)
    every, jobs = check_interval(checkpoint_every), read_study(study, policies, only)
    whole_study = read_study(study, policies, ()) if only else jobs
    folder = _sweep_folder(out, whole_study)
    folders = {job.key: folder / JOBS / job.key for job in jobs}
    inputs, reuse = input_digests(jobs), check_flag("reuse_stale", reuse_stale)

    def stale_jobs() -> set[str]:
        return {job.key for job in jobs if is_stale(job, folders[job.key], inputs[job.key])}

    def missing_jobs(stale: set[str]) -> list[Job]:
        unusable = set() if reuse else stale
        return [
            job for job in jobs if job.key in unusable or not read_result(job, folders[job.key])
        ]

    missing = missing_jobs(stale_jobs())
    check_jobs(missing)
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(connected(ray)) if missing and ray is not None else None
        folder.mkdir(parents=True, exist_ok=True)
        stack.enter_context(files.locked(folder))
        _sweep_folder(folder, whole_study)  # another command may have come and gone meanwhile
        stale = stale_jobs()
        missing, failures = missing_jobs(stale), {}
        with files.whole_file(folder / MARKER) as file:
            json.dump({"format": FORMAT}, file)
        stack.enter_context(files.unfinished(folder))
        outdated = [folders[job.key] for job in missing if job.key in stale]
        stack.enter_context(set_aside(folder, outdated))
        for job in missing:
            _prepare(folders[job.key], inputs[job.key])
        why = f" The code or files of {len(outdated):,} may have changed." if outdated else ""
        _log.info("%s of %s jobs to run.%s", f"{len(missing):,}", f"{len(jobs):,}", why)
        if missing and cluster:
            failures = _follow(
                run_on_ray(cluster, missing, folders, workers), folders, len(missing)
            )
        elif missing:
            failures = _follow(run_locally(missing, folders, workers, every), folders, len(missing))
        reused = stale - {job.key for job in missing}
        results = [(job, read_result(job, folders[job.key], job.key in reused)) for job in jobs]
        results += _earlier_results(folder, whole_study, folders)
        summary = write_summaries(folder, results)
        _report(folder, jobs, failures, summary)
    return summary


def _earlier_results(folder: Path, jobs: list[Job], played: Mapping[str, Path]) -> list[Any]:
    """Those of the tasks that `only` passed over, so that they stay in the summaries."""
    others = [job for job in jobs if job.key not in played and (folder / JOBS / job.key).is_dir()]
    inputs, results = input_digests(others), []
    for job in others:
        home = folder / JOBS / job.key
        results.append((job, read_result(job, home, is_stale(job, home, inputs[job.key]))))
    return [(job, result) for job, result in results if result]


def _sweep_folder(out: files.PathLike, jobs: list[Job]) -> Path:
    folder = user_path(out)
    _check_format(folder / MARKER)
    if (folder / MARKER).is_file() and (folder / files.LOCK).is_file():
        return folder
    if any((folder / JOBS / job.key).is_dir() for job in jobs):
        return folder
    return files.require_unused(folder)


def _check_format(marker: Path) -> None:
    try:
        version = json.loads(marker.read_bytes())["format"]
    except DAMAGE:
        return  # there is none yet, or it is written again
    if version != FORMAT:
        raise InputError(f"{marker} has format {version!r}, and this couriergym reads {FORMAT}")


def _prepare(home: Path, inputs: str) -> None:
    home.mkdir(parents=True, exist_ok=True)
    (home / ERROR).unlink(missing_ok=True)
    with files.whole_file(home / INPUTS) as file:
        file.write(inputs)


def _follow(outcomes: Outcomes, folders: Mapping[str, Path], count: int) -> dict[str, Failure]:
    failures = {}
    with contextlib.closing(outcomes), tqdm(outcomes, "jobs", count, disable=None) as bar:
        for number, (job, failure) in enumerate(bar, 1):
            if failure:
                failures[job.key] = failure
                with contextlib.suppress(OSError):  # the failure may be a full disk
                    (folders[job.key] / ERROR).write_text(
                        failure.details or failure.reason, "utf-8"
                    )
                bar.set_postfix_str(f"{len(failures)} failed")
            if bar.disable:  # not a terminal
                _log.info("%d/%d %s%s", number, count, job, " failed" if failure else "")
    return failures


def _report(
    folder: Path, jobs: list[Job], failures: dict[str, Failure], summary: list[Row]
) -> None:
    failed = [job for job in jobs if job.key in failures]
    if not failed:
        files.discard(folder / FAILURES)
        return
    rows = [labels(job) | {"job": job.key, "error": failures[job.key].reason} for job in failed]
    files.write_csv(folder / FAILURES, rows)
    lines = [f"{len(failed):,} of {len(jobs):,} jobs failed; see {folder / FAILURES}."]
    lines += [f"  {job}: {failures[job.key].reason}" for job in failed[:_FAILURES_NAMED]]
    lines.append("The summary covers the rest. Run the sweep again to retry these.")
    raise SweepError("\n".join(lines), summary, rows)
