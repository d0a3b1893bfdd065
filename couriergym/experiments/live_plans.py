"""`plan`: any dispatcher's plan for a live state."""

from collections.abc import Mapping
from typing import Any

from couriergym.data import files
from couriergym.envs.dispatch.adapters import DISPATCH
from couriergym.envs.dispatch.assignment.simulator import passes_validator
from couriergym.envs.dispatch.dispatcher import CompiledDispatcher, Dispatcher
from couriergym.envs.dispatch.live_plan import LivePlan
from couriergym.envs.dispatch.live_state import LiveState, load_state
from couriergym.envs.dispatch.plan import plan_arrays
from couriergym.envs.dispatch.snapshot import Snapshot
from couriergym.errors import InputError
from couriergym.experiments.evaluation.policies import as_policy, load_dispatcher
from couriergym.threads import one_thread
from couriergym.world.compiled import bind
from couriergym.world.days.plans import PlanBatch, make_plans
from couriergym.world.days.snapshots import room_of


def plan(
    policy: Any,
    state: Any,
    at: Any = None,
    settings: Mapping[str, Any] | None = None,
    *,
    env: str = DISPATCH,
    out: files.PathLike | None = None,
) -> LivePlan:
    """`policy`'s plan for a `LiveState`, or for whatever `load_state` reads with these arguments.

    Planning changes no state. The table also goes to the new .csv file `out`, if given.
    """
    path = None if out is None else files.require_new_file(out, ".csv")
    if not isinstance(state, LiveState):
        state = load_state(state, at, settings, env=env)
    elif at is not None or settings or env != DISPATCH:
        raise InputError("a loaded state has its time and settings; give them to load_state")
    if state.snapshot is None or state.task is None:
        as_policy(policy)  # a wrong name is still an error
        result = LivePlan(state, None)
    else:
        dispatcher = load_dispatcher(policy, state.task)
        with one_thread():
            result = LivePlan(state, _checked_plan(dispatcher, state.snapshot))
    if path is not None:
        with files.new_file(path, "wb") as file:
            file.write(result.as_csv())
    return result


def _checked_plan(dispatcher: Dispatcher, snapshot: Snapshot) -> PlanBatch:
    """A compiled dispatcher's plan stays in arrays: ids would take as long as its search."""
    if (
        isinstance(dispatcher, CompiledDispatcher)
        and type(dispatcher).plan is CompiledDispatcher.plan
    ):
        plans = make_plans(1, room_of(snapshot.platforms))
        dispatcher.planner(snapshot.platforms, plans)()
        if bind(passes_validator, snapshot.platforms, plans)():
            return plans
    return plan_arrays(snapshot, dispatcher.plan(snapshot))
