"""`sweep`: run a study's jobs on local cores or a cluster, and only those that have no result."""

import contextlib
import itertools
import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from couriergym.data import files
from couriergym.errors import InputError, SweepError, check_number
from couriergym.experiments.runs import DAMAGE
from couriergym.experiments.sweeps.job_files import digest_of, sources_of
from couriergym.experiments.sweeps.jobs import Failure, Outcomes, check_jobs, read_result
from couriergym.experiments.sweeps.local_workers import WAIT_FOR_STOP, run_locally
from couriergym.experiments.sweeps.ray_workers import connected, run_on_ray
from couriergym.experiments.sweeps.studies import Job, read_study
from couriergym.experiments.sweeps.summary import Row, labels, write_summaries
from couriergym.experiments.training.checkpoints import check_interval
from couriergym.paths import user_path

FORMAT = 1
MARKER, JOBS, SUPERSEDED, FAILURES = "sweep.json", "jobs", "superseded", "failures.csv"
INPUTS, ERROR = "inputs.sha256", "error.txt"  # in a job's folder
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
    checkpoint_every: float | None = None,
) -> list[Row]:
    """Run what is missing of `study` into `out`, and return the rows of its summary.csv.

    Jobs run `workers` at a time (by default, one for each core), here or on the cluster at the
    address `ray`. `policies` are added to every task, and `only` keeps the tasks whose names match
    one of its patterns. If any job fails, the rest are summarised and `SweepError` is raised.
    """
    workers = None if workers is None else check_number("workers", workers, 1, whole=True)
    every, jobs = check_interval(checkpoint_every), read_study(study, policies, only)
    folder = _sweep_folder(out, jobs)
    homes = {job.key: folder / JOBS / job.key for job in jobs}
    inputs = _input_digests(jobs)

    def is_missing(job: Job) -> bool:
        return _is_stale(homes[job.key], inputs[job.key]) or not read_result(job, homes[job.key])

    missing = list(filter(is_missing, jobs))
    check_jobs(missing)
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(connected(ray)) if missing and ray is not None else None
        folder.mkdir(parents=True, exist_ok=True)
        stack.enter_context(files.locked(folder))
        with files.whole_file(folder / MARKER) as file:
            json.dump({"format": FORMAT}, file)
        missing, failures = list(filter(is_missing, missing)), {}  # another sweep may have ended
        for job in missing:
            _prepare(homes[job.key], inputs[job.key])
        _log.info("%s of %s jobs to run.", f"{len(missing):,}", f"{len(jobs):,}")
        if missing and cluster:
            failures = _follow(run_on_ray(cluster, missing, homes, workers), homes, len(missing))
        elif missing:
            failures = _follow(run_locally(missing, homes, workers, every), homes, len(missing))
        summary = write_summaries(folder, [(job, read_result(job, homes[job.key])) for job in jobs])
        _report(folder, jobs, failures, summary)
    return summary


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


def _input_digests(jobs: list[Job]) -> dict[str, str]:
    known: dict[tuple[Any, ...], str] = {}
    digests = {}
    for job in jobs:
        try:
            sources = sources_of(job)
            if (listing := tuple(sources.items())) not in known:
                known[listing] = digest_of(sources)
        except (InputError, OSError) as error:
            check_jobs([job])  # which knows better what was wanted
            raise InputError(f"{job.task}: {error}") from None
        digests[job.key] = known[listing]
    return digests


def _is_stale(home: Path, inputs: str) -> bool:
    """A job's key covers the names of its files, and this their contents."""
    return (home / INPUTS).exists() and (home / INPUTS).read_bytes() != inputs.encode()


def _prepare(home: Path, inputs: str) -> None:
    if _is_stale(home, inputs):
        shelf = home.parents[1] / SUPERSEDED
        shelf.mkdir(exist_ok=True)
        places = (shelf / f"{home.name}-{number}" for number in itertools.count(1))
        with files.locked(home, WAIT_FOR_STOP):
            pass  # a killed sweep's worker may still be saving there
        moved = home.rename(next(place for place in places if not place.exists()))
        _log.info("The input files of %s have changed. Its earlier work is in %s", home.name, moved)
    home.mkdir(parents=True, exist_ok=True)
    (home / ERROR).unlink(missing_ok=True)
    if inputs:
        with files.whole_file(home / INPUTS) as file:
            file.write(inputs)


def _follow(outcomes: Outcomes, homes: Mapping[str, Path], count: int) -> dict[str, Failure]:
    failures = {}
    with contextlib.closing(outcomes), tqdm(outcomes, "jobs", count, disable=None) as bar:
        for number, (job, failure) in enumerate(bar, 1):
            if failure:
                failures[job.key] = failure
                with contextlib.suppress(OSError):  # the failure may be a full disk
                    (homes[job.key] / ERROR).write_text(failure.details or failure.reason, "utf-8")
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
    lines.append("The summary covers the rest. Run the sweep again to retry only these.")
    raise SweepError("\n".join(lines), summary, rows)
