"""The settings that name files or code, for work that goes on elsewhere or later."""

import glob
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from couriergym.baselines.catalogue import BASELINES
from couriergym.data.markets import SYNTHETIC
from couriergym.data.street_maps.opening import BUILT_IN_CITIES
from couriergym.envs.day_fleet.task import AGENT
from couriergym.envs.dispatch.settings import BUILT_IN
from couriergym.envs.dispatch.time_estimates import AVERAGE, FORECASTS, TRUTH
from couriergym.paths import user_path
from couriergym.plugins import is_reference

FUNCTIONS = ("observation_function", "reward_function")
OTHER_SEATS = ("dispatcher", "courier_policy")  # each is a baseline, a run folder or code
VARIANTS = "variants"
_BUILT_IN_NAMES = {"city": tuple(BUILT_IN_CITIES), "scenario": BUILT_IN}
_BUILT_IN_NAMES |= dict.fromkeys(FORECASTS, (TRUTH, AVERAGE))
_BUILT_IN_NAMES |= {"market": (SYNTHETIC,), "offer_forecast": (), "traffic": ("rush-hour",)}
_BUILT_IN_NAMES["calibration"] = ()
_BUILT_IN_NAMES |= dict.fromkeys(OTHER_SEATS, (*BASELINES, AGENT))


def code_in(settings: Mapping[str, Any]) -> list[str]:
    """The settings that give a user's code."""
    seats = [name for name in OTHER_SEATS if is_reference(settings.get(name))]
    return [*filter(settings.get, FUNCTIONS), *seats]


def paths_in(settings: Mapping[str, Any], name: str) -> list[str]:
    """The paths that a map's, scenario's, market's or forecast's setting gives, if any."""
    given = settings.get(name)
    if isinstance(given, str) and given in _BUILT_IN_NAMES[name]:
        return []
    if name in OTHER_SEATS and is_reference(given):
        return []
    listed = given if isinstance(given, list | tuple) else [given]
    return [os.fspath(each) for each in listed if isinstance(each, str | os.PathLike)]


def anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """`settings`, with relative paths taken from `folder`."""
    changed = dict(settings)
    for name in _BUILT_IN_NAMES:
        if paths := [_from(folder, path) for path in paths_in(settings, name)]:
            changed[name] = paths if isinstance(settings[name], list | tuple) else paths[0]
    if variants := variants_in(settings):
        changed[VARIANTS] = [anchored(variant, folder) for variant in variants]
    return changed


def variants_in(settings: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Each is settings of its own. A malformed list is left for the task to refuse."""
    given = settings.get(VARIANTS)
    is_usable = isinstance(given, list | tuple) and all(isinstance(v, Mapping) for v in given)
    return list(settings[VARIANTS]) if is_usable else []


def _from(folder: Path, given: str) -> str:
    path = user_path(given)
    is_pattern = glob.has_magic(given) and not (folder / path).exists()
    return str((glob.escape(str(folder)) if is_pattern else folder) / path)
