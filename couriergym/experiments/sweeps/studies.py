"""A study file, read into the jobs that it asks for."""

import dataclasses
import fnmatch
import hashlib
import itertools
import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from couriergym.agents.catalogue import AGENTS, make_options
from couriergym.data.files import PathLike
from couriergym.errors import InputError, check_choice, check_flag, check_number
from couriergym.experiments.evaluation.evaluator import MAX_EPISODES, check_seed
from couriergym.experiments.runs import plain, survives_json
from couriergym.experiments.training.loop import Budget
from couriergym.paths import user_path

MAX_JOBS = 100_000
# Each may stand at the top of the file, in an experiment or in a policy; the innermost counts.
_INHERITED: dict[str, Any] = {"seeds": [0], "seconds": None, "steps": None, "options": {}}
_SHARED = {"env": "Grid-v0", "episodes": 1000, "evaluation_seed": 1_000_000, "policies": []}
_SHARED |= {"in_sample": False}
_OPTIONAL = ("test_settings", "in_sample")  # part of a key only where they are set


@dataclasses.dataclass(frozen=True)
class Job:
    """Train one agent with one seed and score it, or score one baseline."""

    task: str  # a label for `env` with `settings`
    name: str  # a label for `policy` with its budget and options
    env: str
    settings: dict[str, Any]
    episodes: int
    evaluation_seed: int
    policy: str
    seed: int | None = None  # None for a policy that is not trained
    seconds: float | None = None
    steps: int | None = None
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    test_settings: dict[str, Any] = dataclasses.field(default_factory=dict)  # changes, for scoring
    in_sample: bool = False

    def __str__(self) -> str:
        return f"{self.task}: {self.name}" + ("" if self.seed is None else f", seed {self.seed}")

    @property
    def key(self) -> str:
        """A folder name that changes whenever the job does."""
        facts = {
            name: value for name, value in vars(self).items() if value or name not in _OPTIONAL
        }
        digest = hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode())
        words = f"{self.task[:60]} {self.name[:40]} {'' if self.seed is None else self.seed}"
        return f"{re.sub(r'[^A-Za-z0-9]+', '-', words).strip('-')}-{digest.hexdigest()[:10]}"


def read_study(
    study: PathLike | Mapping[str, Any], policies: Sequence[PathLike] = (), only: Sequence[str] = ()
) -> list[Job]:
    """The jobs of a TOML file, or of the same tables given directly.

    `policies` are added to every task, and `only` keeps the tasks that match one of its patterns.
    """
    added = [_policy_name(policy) for policy in _list("policies", policies)] if policies else []
    if not isinstance(study, Mapping):
        try:
            study = tomllib.loads(user_path(study).read_text("utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"cannot read the study {study}: {error}") from None
    top = _table("study key", study, _SHARED | _INHERITED | {"experiment": []})
    experiments = _list("[[experiment]]", top.pop("experiment"))
    jobs = _all_jobs(experiments, top, None)
    named = {(job.task, job.name) for job in jobs}
    for job in _all_jobs(experiments, top, added) if added else []:
        if (job.task, job.name) not in named:
            jobs.append(job)
    return _matching(jobs, _list("only", only)) if only else jobs


def _all_jobs(experiments: list[Any], top: dict[str, Any], instead: list[str] | None) -> list[Job]:
    jobs = (job for each in experiments for job in _experiment_jobs(each, top, instead))
    listed = list(itertools.islice(jobs, MAX_JOBS + 1))
    if len(listed) > MAX_JOBS:
        raise InputError(f"a study may hold at most {MAX_JOBS:,} jobs")
    if instead is None:
        _check_labels(listed)
    # Experiments may share a task, which still gets an added policy only once.
    return list({(job.task, job.name, job.seed): job for job in listed}.values())


def _matching(jobs: list[Job], patterns: list[str]) -> list[Job]:
    tasks, kept = list(dict.fromkeys(job.task for job in jobs)), set()
    for pattern in patterns:
        kept |= set(fnmatch.filter(tasks, pattern) or [check_choice("task", pattern, tasks)])
    return [job for job in jobs if job.task in kept]


def _experiment_jobs(given: Any, top: dict[str, Any], instead: list[str] | None) -> Iterator[Job]:
    own_keys = {"name": "", "settings": {}, "test_settings": {}, "vary": {}}
    table = _table("experiment key", given, top | own_keys)
    scoring: dict[str, Any] = {
        "test_settings": _settings("test_settings", table["test_settings"]),
        "in_sample": check_flag("in_sample", table["in_sample"]),
    }
    fixed, vary = _settings("settings", table["settings"]), _settings("vary", table["vary"])
    episodes = check_number("episodes", _count(table["episodes"]), 1, MAX_EPISODES, whole=True)
    first = check_seed(table["evaluation_seed"], "evaluation_seed")
    for values in itertools.product(*(_list(f"vary.{name}", vary[name]) for name in vary)):
        varied = dict(zip(vary, values, strict=True))
        label = " ".join([str(table["name"] or table["env"]), *map("{}={}".format, vary, values)])
        for policy in instead or _list("policies", table["policies"]):
            inherited = {name: table[name] for name in _INHERITED} | {"name": "", "policy": ""}
            named = policy if isinstance(policy, Mapping) else {"policy": policy}
            own = _table("policy key", named, inherited)
            played = _policy_name(own["policy"])
            name = str(own["name"] or played)
            job = Job(label, name, table["env"], fixed | varied, episodes, first, played, **scoring)
            if played not in AGENTS and (unused := named.keys() & _INHERITED.keys()):
                raise InputError(f"{name} is not trained, so it takes no {min(unused)}")
            yield from _training_jobs(job, own) if played in AGENTS else [job]


def _training_jobs(job: Job, own: dict[str, Any]) -> Iterator[Job]:
    budget = Budget.of(own["seconds"], _count(own["steps"]))
    options = _table("options", own["options"])
    make_options(job.policy, options)
    seeds = [check_seed(seed, "a seed") for seed in _list("seeds", own["seeds"])]
    if len(set(seeds)) < len(seeds):
        raise InputError(f"a seed comes twice in {seeds!r:.80}")
    for seed in seeds:
        yield dataclasses.replace(job, seed=seed, options=options, **vars(budget))


def _check_labels(jobs: list[Job]) -> None:
    tasks: dict[str, Any] = {}
    seen = set()
    for job in jobs:
        played = job.env, job.settings, job.test_settings, job.episodes, job.evaluation_seed
        if tasks.setdefault(job.task, played) != played:
            raise InputError(f"two experiments called {job.task!r} differ; give each its own name")
        if (job.task, job.name, job.seed) in seen:
            raise InputError(f"{job.task} lists {job.name!r} twice; give each its own name")
        seen.add((job.task, job.name, job.seed))


def _policy_name(policy: Any) -> str:
    if not isinstance(policy, str | os.PathLike) or not policy:
        raise InputError(
            f"a study's policy is an agent, a baseline, a run folder or module:name, not {policy!r}"
        )
    return os.fspath(policy)


def _settings(kind: str, given: Any) -> dict[str, Any]:
    """Only plain values, since a job's key must tell any two settings apart."""
    for name, value in _table(kind, given).items():
        if not survives_json(value):
            raise InputError(
                f"a study cannot hold {name} = {plain(value)!r:.80}; give maps and days as paths, "
                "weights as lists, and functions as module:name"
            )
    return plain(given)


def _table(kind: str, given: Any, defaults: dict[str, Any] | None = None) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"expected a table for {kind.removesuffix(' key')}, not {given!r}")
    if defaults is None:
        return dict(given)
    for name in given:
        check_choice(kind, name, defaults)
    new_budget = {"seconds": None, "steps": None} if {"seconds", "steps"} & set(given) else {}
    return defaults | new_budget | dict(given)


def _count(given: Any) -> Any:
    """TOML reads 1e6 as a float."""
    return int(given) if isinstance(given, float) and given.is_integer() else given


def _list(name: str, given: Any) -> list[Any]:
    if not isinstance(given, list | tuple) or not given:
        raise InputError(f"a study needs {name} as a list with at least one entry, not {given!r}")
    return list(given)
