"""Runs jobs on a Ray cluster. Inputs go out and results come back as bytes: no disk is shared."""

import collections
import contextlib
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from couriergym.data import files
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError
from couriergym.experiments.inputs import anchored
from couriergym.experiments.runs import RECORD
from couriergym.experiments.sweeps.job_files import Parcel, code_digest, pack, sources_of, unpacked
from couriergym.experiments.sweeps.jobs import (
    RESULT,
    RUN,
    THREAD_LIMITS,
    Failure,
    Outcomes,
    run_job,
)
from couriergym.experiments.sweeps.local_workers import WAIT_FOR_STOP
from couriergym.experiments.sweeps.studies import Job

RETRIES = 3  # of a job whose process or node died; an exception would only come again
_MOST_SUBMITTED = 2000
_SECONDS_TO_CONNECT = 10
_NEVER = sys.float_info.max  # a checkpoint would be lost with its node


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    """The `ray` module, connected to a cluster. One that the caller has joined already is kept."""
    try:
        import ray
    except ImportError:
        raise InputError('a sweep on a cluster needs Ray: pip install ".[ray]"') from None
    if ray.is_initialized():
        yield ray
        return
    try:
        if address != "auto":
            _knock(address)
        ray.init(address, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot join a Ray cluster at {address!r}: {error}") from None
    try:
        yield ray
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Ray itself tries a dead address for minutes, and starts a cluster when given none."""
    parts = urlsplit(address if "//" in address else f"//{address}")
    if not (parts.hostname and parts.port):
        raise ValueError("give its head's HOST:PORT, ray://HOST:PORT or auto")
    socket.create_connection((parts.hostname, parts.port), _SECONDS_TO_CONNECT).close()


def run_on_ray(
    ray: Any, jobs: Sequence[Job], folders: Mapping[str, Path], workers: int | None
) -> Outcomes:
    environment = {"env_vars": THREAD_LIMITS}
    # Ray's own retries know no limit when it is Ray that kills a job, for want of memory.
    remote = ray.remote(num_cpus=1, max_retries=0, runtime_env=environment)(_run_remotely)
    code = code_digest()
    waiting, parcels = collections.deque(jobs), {}
    deaths: collections.Counter[str] = collections.Counter()
    running: dict[Any, Job] = {}
    try:
        while waiting or running:
            while waiting and len(running) < (workers or _MOST_SUBMITTED):
                job = waiting.popleft()
                sources = sources_of(job)
                if (listing := tuple(sources.items())) not in parcels:
                    parcels[listing] = ray.put(pack(sources))
                call = remote.remote(job, parcels[listing], Path.cwd(), code)
                running[call] = job
            (ended,), _ = ray.wait(list(running))
            job = running.pop(ended)
            try:
                reply = ray.get(ended)
            except ray.exceptions.RayError as error:
                deaths[job.key] += 1
                if deaths[job.key] <= RETRIES:
                    waiting.appendleft(job)
                    continue
                reply = Failure.of(error)
            if not isinstance(reply, Failure):
                _keep(reply, folders[job.key])
            yield job, reply if isinstance(reply, Failure) else None
    finally:
        for call in running:
            ray.cancel(call, force=True)


def _run_remotely(job: Job, parcel: Parcel, started_in: Path, code: str) -> Parcel | Failure:
    if code != code_digest():
        return Failure("its node has another version of couriergym; install the same one there")
    with tempfile.TemporaryDirectory(prefix="couriergym-") as scratch:
        (home := Path(scratch, "job")).mkdir()
        try:
            with unpacked(job, parcel, Path(scratch, "inputs")) as here:
                task = make_task(here.env, **here.settings)
                task.settings |= anchored(job.settings, started_in)  # the run names the originals
                run_job(here, task, home, _NEVER)
        except (Exception, SystemExit) as error:
            return Failure.of(error)
        made = [path for path in home.rglob("*") if path.is_file()]
        return pack({path.relative_to(home).as_posix(): path for path in made})


def _keep(parcel: Parcel, home: Path) -> None:
    """The files that say that a run, and then the job, is complete are written last."""
    record = f"{RUN}/{RECORD}"
    with files.locked(home, WAIT_FOR_STOP):
        (home / record).unlink(missing_ok=True)
        shutil.rmtree(home / RUN, ignore_errors=True)
        for name in sorted(parcel, key=lambda name: (name == RESULT, name == record)):
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            with files.whole_file(home / name, "wb") as file:
                file.write(parcel[name])
