"""Decides which of a sweep's earlier results still stand, and sets the others aside."""

import contextlib
import filecmp
import hashlib
import itertools
import logging
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from couriergym.data import files
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError
from couriergym.experiments.evaluation.policies import as_run
from couriergym.experiments.inputs import FUNCTIONS
from couriergym.experiments.sweeps.job_files import code_digest, digest_of, sources_of
from couriergym.experiments.sweeps.jobs import RESULT, RUN, check_jobs
from couriergym.experiments.sweeps.local_workers import WAIT_FOR_STOP
from couriergym.experiments.sweeps.studies import Job
from couriergym.experiments.sweeps.summary import TABLES
from couriergym.plugins import is_reference

SUPERSEDED = "superseded"
INPUTS = "inputs.sha256"  # in a job's folder


def input_digests(jobs: Sequence[Job]) -> dict[str, str]:
    """By each job's key, which covers the names of its inputs. This covers their contents."""
    code, digests = code_digest(), {}
    known: dict[tuple[Any, ...], str] = {}
    for job in jobs:
        try:
            sources = sources_of(job)
            if (listing := (job.task, *sources.items())) not in known:
                contents = code + digest_of(sources) + _behaviour_of_functions(job)
                known[listing] = hashlib.sha256(contents.encode()).hexdigest()
        except (InputError, OSError) as error:
            check_jobs([job])  # which knows better what was wanted
            raise InputError(f"{job.task}: {error}") from None
        digests[job.key] = known[listing]
    return digests


def _behaviour_of_functions(job: Job) -> str:
    """A user's function may read any file, and a task's fingerprint tries the function out."""
    both = [job.settings, job.settings | job.test_settings] if job.test_settings else [job.settings]
    return "".join(
        make_task(job.env, **settings).fingerprint
        for settings in both
        if any(map(settings.get, FUNCTIONS))
    )


def is_stale(job: Job, home: Path, inputs: str) -> bool:
    """Whether `home` holds work that other code or files may have done."""
    if not ((home / RESULT).exists() or (home / RUN).exists()):
        return False
    if is_reference(job.policy) and as_run(job.policy) is None:
        return True  # the user's code may read its weights from anywhere
    return not (home / INPUTS).exists() or (home / INPUTS).read_bytes() != inputs.encode()


@contextlib.contextmanager
def set_aside(folder: Path, stale: Sequence[Path]) -> Iterator[None]:
    """Move `stale` jobs, and copy the tables, to a new folder in superseded/.

    What the block then makes again byte for byte is not kept twice.
    """
    if not stale:
        yield
        return
    places = (folder / SUPERSEDED / str(number) for number in itertools.count(1))
    archive = next(place for place in places if not place.exists())
    archive.mkdir(parents=True)
    for table in (folder / name for name in TABLES if (folder / name).exists()):
        shutil.copy(table, archive)
    for home in stale:
        with files.locked(home, WAIT_FOR_STOP):
            pass  # a killed sweep's worker may still be saving there
        home.rename(archive / home.name)
    yield
    for home in stale:
        earlier = archive / home.name
        if not (earlier / RUN).exists() and _same(earlier / RESULT, home / RESULT):
            shutil.rmtree(earlier)
    if all(_same(path, folder / path.name) for path in archive.iterdir()):
        shutil.rmtree(archive)
        with contextlib.suppress(OSError):  # it holds other sweeps' work
            archive.parent.rmdir()
    else:
        logging.getLogger("couriergym").info("The earlier results are in %s", archive)


def _same(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)
