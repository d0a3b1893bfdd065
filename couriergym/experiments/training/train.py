"""`train` and `resume`: run a learner for a budget, and keep the result in a folder."""

import logging
import operator
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from couriergym.agents.catalogue import make_learner, make_options, training_task
from couriergym.agents.learner import Learner
from couriergym.data import files
from couriergym.envs.simulator import Task
from couriergym.envs.tasks import as_task, make_task
from couriergym.errors import InputError
from couriergym.experiments.evaluation import held_out
from couriergym.experiments.evaluation.evaluator import check_seed
from couriergym.experiments.evaluation.provenance import all_days_of, shipments_of
from couriergym.experiments.inputs import anchored, code_in
from couriergym.experiments.runs import RECORD, Run, survives_json
from couriergym.experiments.training.checkpoints import CHECKPOINT, check_interval
from couriergym.experiments.training.loop import Budget, learn
from couriergym.paths import user_path
from couriergym.threads import one_thread

_SHIPMENTS_REMEMBERED = 500


def train(
    agent: str,
    env: str | Task = "Grid-v0",
    settings: Mapping[str, Any] | None = None,
    *,
    out: files.PathLike,
    seconds: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    validation_days: int | None = None,
    device: str = "cpu",
    checkpoint_every: float | None = None,  # seconds; by default, scaled to a checkpoint's cost
    progress: bool = True,
    pictures: bool | None = None,  # maps, a clip and HParams in TensorBoard; by default, `progress`
) -> Run:
    """Train `agent` on `env` with its `settings`, and write the run to the new folder `out`.

    The budget is `seconds` (30 by default) or environment `steps`; with steps, a seed repeats a
    run exactly. `options` changes the agent's hyperparameters. `resume` continues a stopped run.
    The last `validation_days` of any recorded days, by default a fifth, are held out for the curve.
    """
    budget, seed = Budget.of(seconds, steps), check_seed(seed)
    every = check_interval(checkpoint_every)
    _require_new(out)
    with files.output_folder(out) as folder:
        task = as_task(env, settings)
        chosen = make_options(agent, options or {}, task)
        held = held_out.validation_days(task, validation_days)
        training, validation = held_out.split_days(task, held)
        practice = training_task(agent, training, chosen)
        learner = make_learner(agent, practice, seed, chosen, device)
        notes = _notes_on_days(task, validation)
        for note in notes if progress else ():
            logging.getLogger("couriergym").info(note)
        run = Run.create(
            folder,
            agent=agent,
            env=task.env_id,
            settings=task.settings,
            unsaved=[name for name, value in task.settings.items() if not survives_json(value)],
            started_in=Path.cwd(),
            task=task.fingerprint,
            days=all_days_of(task),
            validation_days=held,
            shipments=shipments_of(practice, _SHIPMENTS_REMEMBERED),
            notes=[*practice.notes, *notes],
            seed=seed,
            budget=vars(budget),
            options=vars(chosen),
            device=device,
        )
        return _complete(run, learner, validation, every, progress, pictures)


def resume(
    run: files.PathLike,
    settings: Mapping[str, Any] | Task | None = None,
    *,
    device: str | None = None,
    checkpoint_every: float | None = None,
    progress: bool = True,
    pictures: bool | None = None,
) -> Run:
    """Continue a stopped run from its checkpoint, or from the start if it has none.

    `settings`, or a whole task, gives again what the folder cannot: a graph, a function, or a map
    that has moved. With a step budget, the weights come out as an unbroken run's.
    """
    every, folder = check_interval(checkpoint_every), Run.open(run).folder
    with files.locked(folder, tidy=True), files.unfinished(folder):
        run = Run.open(folder)  # as the last holder of the lock left it
        if run.is_finished:
            files.discard(folder / CHECKPOINT)
            return run
        try:
            record, task = run.record, _task_again(run, settings)
            agent, seed = record["agent"], check_seed(record["seed"])
            Budget.of(**record["budget"])
            options, device = make_options(agent, record["options"]), device or record["device"]
            held = [operator.index(number) for number in record.get("validation_days", [])]
            training, validation = held_out.split_days(task, held)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{folder / RECORD} is damaged: {error!r}") from None
        learner = make_learner(
            agent, training_task(agent, training, options), seed, options, device
        )
        return _complete(run, learner, validation, every, progress, pictures)


def _notes_on_days(task: Task, validation: Task) -> list[str]:
    if not task.recorded_days:
        return []
    if validation is task:
        return ["No day is held out, so the learning curve is in-sample, and is no score."]
    names = [day.name for day in validation.recorded_days]
    return [f"Held out for the learning curve: {textwrap.shorten(', '.join(names), 200)}"]


def _require_new(out: files.PathLike) -> None:
    try:
        files.require_unused(out)
    except InputError as error:
        if (user_path(out) / RECORD).is_file() and not (run := Run.open(out)).is_finished:
            raise InputError(f"{error}. Its training did not finish. {run.resume_hint}") from None
        raise


def _task_again(run: Run, given: Mapping[str, Any] | Task | None) -> Task:
    record, task = run.record, given
    if not isinstance(task, Task):
        saved, changes = record["settings"], dict(task or {})
        # A folder may come from anyone, so the code that it names is loaded only when asked for.
        for name in *record["unsaved"], *code_in(saved):
            if name not in changes:
                raise InputError(
                    f"{run.folder} was trained with {name} = {saved[name]!r:.80}, which is not "
                    f"loaded from a run folder. Give it again, with --set {name}=... or in "
                    "resume's settings"
                )
        task = make_task(record["env"], **anchored(saved, Path(record["started_in"])) | changes)
    if not run.trained_on(task):
        raise InputError(
            f"{run.folder} was trained on other episodes than these settings give: its map, days, "
            "functions or settings have changed since"
        )
    return task


def _complete(
    run: Run,
    learner: Learner,
    task: Task,  # to validate on
    checkpoint_every: float | None,
    progress: bool,
    pictures: bool | None,
) -> Run:
    label = run.record["agent"] if progress else None
    try:
        with one_thread():
            seconds = learn(learner, task, run, label, checkpoint_every)
        run.finish(learner.model(), steps=learner.steps, seconds=seconds)
    except (KeyboardInterrupt, OSError):
        if progress:
            logging.getLogger("couriergym").warning("Training stopped. %s", run.resume_hint)
        raise
    files.discard(run.folder / CHECKPOINT)
    if progress if pictures is None else pictures:
        from couriergym.experiments.training.pictures import show_run

        with one_thread():
            show_run(run, learner.model().policy(), task)
    return run
