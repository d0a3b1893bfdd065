"""The user's files that a job reads: maps, days, forecasts, trained runs and source code."""

import contextlib
import dataclasses
import hashlib
import importlib
import site
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from couriergym.envs.dispatch.scenarios import day_folders
from couriergym.envs.dispatch.time_estimates import FORECASTS
from couriergym.errors import InputError
from couriergym.experiments.evaluation.policies import as_run
from couriergym.experiments.inputs import FUNCTIONS, VARIANTS, paths_in, variants_in
from couriergym.experiments.runs import RECORD, WEIGHTS
from couriergym.experiments.sweeps.studies import Job
from couriergym.paths import user_path
from couriergym.plugins import is_reference, load_reference

# A day's folder may hold much else, which is neither ours to send nor a reason to run again.
_DAY_FILES = ("orders", "couriers", "restaurants", "terms", "instance_parameters")
_MARKET_FILES = ("orders", "offers", "places")
_CITY, _DAYS, _MARKET, _RUN, _CODE = "city", "days", "market", "policy", "code"
_PACKAGE = Path(__file__).parents[2]
_TEST = "test"  # holds the files of `test_settings`
_FORECASTS = (*FORECASTS, "offer_forecast")

Sources = dict[str, Path]  # each file, by its name within a parcel
Parcel = dict[str, bytes]  # a tree of files on its way between machines


def sources_of(job: Job) -> Sources:
    sources = _files_in(job.settings)
    sources |= {f"{_TEST}/{name}": path for name, path in _files_in(job.test_settings).items()}
    named = [each.get(name) for each in (job.settings, job.test_settings) for name in FUNCTIONS]
    if job.seed is None and (run := as_run(job.policy)):
        sources |= {f"{_RUN}/{name}": run.folder / name for name in (RECORD, WEIGHTS)}
    else:
        named.append(job.policy)
    for reference in filter(is_reference, named):
        sources |= _code_of(str(reference))
    return sources


def _files_in(settings: Mapping[str, Any]) -> Sources:
    sources = {
        f"{VARIANTS}/{number}/{name}": path
        for number, variant in enumerate(variants_in(settings))
        for name, path in _files_in(variant).items()
    }
    for path in (user_path(given) for given in paths_in(settings, "city")):
        sources[f"{_CITY}/{path.name}"] = path
    days = [day for given in paths_in(settings, "scenario") for day in day_folders(given)]
    for number, day in enumerate(days):
        for path in day.iterdir():
            if path.stem.lower() in _DAY_FILES and path.is_file():
                sources[f"{_DAYS}/{number:06}/{day.resolve().name}/{path.name}"] = path
    for market in (user_path(given) for given in paths_in(settings, _MARKET)):
        for path in market.glob("*.*"):
            if path.stem.lower() in _MARKET_FILES and path.is_file():
                sources[f"{_MARKET}/{path.name}"] = path
    for name in _FORECASTS:
        for folder in (user_path(given) for given in paths_in(settings, name)):
            sources |= {f"{name}/{path.name}": path for path in folder.iterdir() if path.is_file()}
    return sources


def _code_of(reference: str) -> Sources:
    """The module's file, or its whole package. What is installed is each machine's own affair."""
    if reference.startswith("__main__:"):
        raise InputError(f"workers cannot load {reference}; move it to a module of its own")
    load_reference(reference)
    module = sys.modules[reference.partition(":")[0].partition(".")[0]]
    if hasattr(module, "__path__"):
        found = [
            (Path(root), path) for root in module.__path__ for path in Path(root).rglob("*.py")
        ]
    else:
        found = [(Path(file), Path(file)) for file in [getattr(module, "__file__", "")] if file]
    installed = *site.getsitepackages(), site.getusersitepackages(), str(_PACKAGE)
    return {
        f"{_CODE}/{path.relative_to(root.parent).as_posix()}": path
        for root, path in found
        if not any(map(path.is_relative_to, installed))
    }


def digest_of(sources: Sources) -> str:
    """Changes when any of the files does. Empty when there are none."""
    digest = hashlib.sha256()
    for name, path in sorted(sources.items()):
        with path.open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest() if sources else ""


def code_digest() -> str:
    """Changes whenever couriergym's own code does, which its version number need not."""
    digest, root = hashlib.sha256(), _PACKAGE
    for path in sorted(root.rglob("*.py"), key=Path.as_posix):
        digest.update(path.relative_to(root).as_posix().encode() + path.read_text("utf-8").encode())
    return digest.hexdigest()


def pack(sources: Sources) -> Parcel:
    return {name: path.read_bytes() for name, path in sources.items()}


@contextlib.contextmanager
def unpacked(job: Job, parcel: Parcel, folder: Path) -> Iterator[Job]:
    """`job`, reading the copies of its files that are put into `folder`."""
    for name, content in parcel.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    settings, test = _moved(job.settings, folder), _moved(job.test_settings, folder / _TEST)
    policy = str(folder / _RUN) if (folder / _RUN).exists() else job.policy
    sys.path.insert(0, str(folder / _CODE))
    importlib.invalidate_caches()
    try:
        yield dataclasses.replace(job, settings=settings, test_settings=test, policy=policy)
    finally:
        # This process may go on to a job that brings another version of the same module.
        sys.path.remove(str(folder / _CODE))
        brought = {path.stem for path in folder.glob(f"{_CODE}/*")}
        for name in [name for name in sys.modules if name.partition(".")[0] in brought]:
            del sys.modules[name]


def _moved(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    moved = dict(settings)
    if variants := variants_in(settings):
        moved[VARIANTS] = [_moved(v, folder / VARIANTS / str(n)) for n, v in enumerate(variants)]
    if (folder / _CITY).exists():
        (moved["city"],) = (folder / _CITY).iterdir()
    if days := sorted(folder.glob(f"{_DAYS}/*/*")):
        moved["scenario"] = days
    return moved | {
        name: folder / name for name in (_MARKET, *_FORECASTS) if (folder / name).exists()
    }
