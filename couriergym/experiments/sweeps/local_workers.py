"""Runs jobs in processes on this machine.

A `multiprocessing` pool will not do: one killed worker breaks it, its workers outlive a killed
parent, and they run the user's script again.
"""

import _thread
import contextlib
import os
import pickle  # only over pipes to our own workers
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import IO, Any

from couriergym.data import files
from couriergym.envs.tasks import make_task
from couriergym.experiments.sweeps.jobs import THREAD_LIMITS, Failure, Outcomes, run_job
from couriergym.experiments.sweeps.studies import Job

SECONDS_TO_STOP = 15  # for a worker to save a checkpoint once its sweep has gone
WAIT_FOR_STOP = 2 * SECONDS_TO_STOP
# On Windows a pipe whose other end has died raises a plain OSError, not BrokenPipeError.
_PIPE_ERRORS = (EOFError, OSError, pickle.UnpicklingError)
_WORKER = f"""
import os, sys
try:
    from {__name__} import serve
    serve()
except KeyboardInterrupt:
    sys.stdout.flush()
    os._exit(130)
"""


def run_locally(
    jobs: Sequence[Job], folders: Mapping[str, Path], workers: int | None, every: float | None
) -> Outcomes:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = [_Worker() for _ in range(min(workers or cores or 1, len(jobs)))]
    idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
    for worker in pool:
        idle.put(worker)

    def run(job: Job) -> tuple[Job, Failure | None]:
        worker = idle.get()
        try:
            return job, worker.run(job, folders[job.key], every)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(len(pool))
    try:
        for future in as_completed([threads.submit(run, job) for job in jobs]):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in pool:
            worker.dismiss()
        threads.shutdown()
        for worker in pool:
            worker.wait()


class _Worker:
    """A process that takes one job at a time, and is replaced if it dies."""

    def __init__(self) -> None:
        self._process: Any = None
        self._is_dismissed, self._lock = False, threading.Lock()

    def run(self, *request: Any) -> Failure | None:
        with self._lock:
            if self._is_dismissed:
                return Failure("the sweep was stopped")
            self._process = self._process or _start_process()
            with contextlib.suppress(OSError):  # if it has died, reading its reply says so
                _send(request, self._process.stdin)
        try:
            return pickle.load(self._process.stdout)
        except _PIPE_ERRORS:
            status = self.wait()
            if status < 0:
                return Failure(f"its process was ended by signal {-status}")
            return Failure(f"its process exited with status {status}")

    def dismiss(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._is_dismissed = True
            if self._process:
                self._process.stdin.close()

    def wait(self) -> int:
        with self._lock:
            process, self._process = self._process, None
        with contextlib.suppress(OSError), process or contextlib.nullcontext():
            pass  # leaving closes its pipes
        return process.wait() if process else 0


def _start_process() -> subprocess.Popen[bytes]:
    modules = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command, pipe = [sys.executable, "-P", "-c", _WORKER], subprocess.PIPE
    return subprocess.Popen(
        command, stdin=pipe, stdout=pipe, env=os.environ | THREAD_LIMITS | modules
    )


def _send(message: Any, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """A worker's life. It ends by `KeyboardInterrupt`."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    pipe, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdout = sys.stderr  # which, unlike a Windows pipe's stdout, can print any character
    os.dup2(2, 1)  # what a user's policy prints must not land among the replies
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, requests), daemon=True).start()
    label = None
    while (request := requests.get()) is not None:
        job, home, checkpoint_every = request
        try:
            with files.locked(home, WAIT_FOR_STOP):
                if job.task != label:  # a task's jobs come together, and a map is slow to open
                    task, label = make_task(job.env, **job.settings), job.task
                run_job(job, task, home, checkpoint_every)
            failure = None
        except (Exception, SystemExit) as error:
            failure = Failure.of(error)
        with contextlib.suppress(OSError):
            _send(failure, replies)
    raise KeyboardInterrupt


def _listen(pipe: IO[bytes], requests: queue.SimpleQueue[Any]) -> None:
    """The pipe closes when the sweep ends, however it ends. Then save, as on Ctrl-C, and go."""
    with contextlib.suppress(*_PIPE_ERRORS):
        while True:
            requests.put(pickle.load(pipe))
    _thread.interrupt_main()
    requests.put(None)
    time.sleep(SECONDS_TO_STOP)
    os._exit(1)
