"""The user's files that a job reads: maps, days, forecasts, trained runs and source code."""

import contextlib
import dataclasses
import glob
import hashlib
import importlib
import re
import site
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from couriergym.data.calibrations import PARAMETERS_FILE, SAMPLE_FILE, is_calibration
from couriergym.data.days.folders import courier_tables, day_paths, find_tables
from couriergym.data.street_maps.opening import EDGE_LIST_STEMS, EDGE_LIST_SUFFIXES
from couriergym.envs.dispatch.time_estimates import FORECASTS
from couriergym.errors import InputError
from couriergym.experiments.evaluation.policies import as_run
from couriergym.experiments.inputs import OTHER_SEATS, VARIANTS, code_in, paths_in, variants_in
from couriergym.experiments.runs import RECORD, WEIGHTS
from couriergym.experiments.sweeps.studies import Job
from couriergym.paths import user_path
from couriergym.plugins import is_reference, load_reference

# A folder may hold much else, which is neither ours to send nor a reason to run again.
_GRUBHUB_TABLES = "orders|couriers|restaurants|instance_parameters"
_MARKET_TABLES = "orders|offers|places"
_SIDE_TABLES = re.compile(r".*node.*|config|geometry|crs", re.IGNORECASE)
_CITY, _DAYS, _MARKET, _TRAFFIC = "city", "days", "market", "traffic"
_RUN, _CODE = "policy", "code"
_PACKAGE = Path(__file__).parents[2]
_TEST = "test"  # holds the files of `test_settings`
_FORECASTS = (*FORECASTS, "offer_forecast")
_CALIBRATIONS = ("calibration", "scenario")

Sources = dict[str, Path]  # each file, by its name within a parcel
Parcel = dict[str, bytes]  # a tree of files on its way between machines


def sources_of(job: Job) -> Sources:
    sources = _files_in(job.settings)
    sources |= {f"{_TEST}/{name}": path for name, path in _files_in(job.test_settings).items()}
    named = [each[name] for each in (job.settings, job.test_settings) for name in code_in(each)]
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
    for city in (user_path(given) for given in paths_in(settings, _CITY)):
        found = _map_files(city)
        sources |= {f"{_CITY}/{path.relative_to(city.parent).as_posix()}": path for path in found}
    for name in _CALIBRATIONS:
        for folder in map(user_path, filter(is_calibration, paths_in(settings, name))):
            sources |= {f"{name}/{file}": folder / file for file in (PARAMETERS_FILE, SAMPLE_FILE)}
    logs = [given for given in paths_in(settings, "scenario") if not is_calibration(given)]
    days = [day for given in logs for day in day_paths(given)]
    for number, day in enumerate(days):
        for path in _day_files(day):
            sources[f"{_DAYS}/{number:06}/{path.parent.resolve().name}/{path.name}"] = path
    for market in (user_path(given) for given in paths_in(settings, _MARKET)):
        for path in find_tables(market, _MARKET_TABLES).values():
            sources[f"{_MARKET}/{path.name}"] = path
    for path in (user_path(given) for given in paths_in(settings, _TRAFFIC)):
        sources[f"{_TRAFFIC}/{path.name}"] = path
    for name in _FORECASTS:
        for folder in (user_path(given) for given in paths_in(settings, name)):
            sources |= {f"{name}/{path.name}": path for path in folder.iterdir() if path.is_file()}
    for name in OTHER_SEATS:
        for run in filter(None, map(as_run, paths_in(settings, name))):
            sources |= {f"{name}/{file}": run.folder / file for file in (RECORD, WEIGHTS)}
    return sources


def _map_files(city: Path) -> list[Path]:
    """With the files beside it that a reader may open: nodes, units and coordinate systems."""
    if city.is_dir():
        tables = [path for path in (*city.glob("*"), *city.glob("base/*")) if path.is_file()]
        return [path for path in tables if path.stem.lower() in EDGE_LIST_STEMS or _is_side(path)]
    if city.suffix.lower() == ".shp":
        return [city, *city.parent.glob(f"{glob.escape(city.stem)}.???")]
    is_table = city.suffix.lower() in EDGE_LIST_SUFFIXES
    return [city, *filter(_is_side, city.parent.iterdir() if is_table else ())]


def _is_side(path: Path) -> bool:
    is_table = path.suffix.lower() in (*EDGE_LIST_SUFFIXES, ".info")
    return is_table and path.is_file() and _SIDE_TABLES.fullmatch(path.stem) is not None


def _day_files(day: Path) -> list[Path]:
    if day.is_dir():
        return list(find_tables(day, _GRUBHUB_TABLES).values())
    beside = [*courier_tables(day), day.with_name("terms.json")]
    return [day, *(path for path in beside if path and path.is_file())]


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
    for name in _CITY, _TRAFFIC:
        for given in paths_in(settings, name):
            moved[name] = folder / name / user_path(given).name
    if days := sorted(folder.glob(f"{_DAYS}/*/*")):
        moved["scenario"] = days
    return moved | {
        name: folder / name
        for name in (_MARKET, *OTHER_SEATS, *_FORECASTS, *_CALIBRATIONS)
        if (folder / name).exists()
    }
