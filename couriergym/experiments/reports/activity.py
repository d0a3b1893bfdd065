"""How a policy's episodes unfolded, order by order: what a report shows beyond mean scores."""

import dataclasses

import numpy as np
from PIL import Image

from couriergym.envs.courier.tasks import CourierTask
from couriergym.envs.dispatch.day_simulator import DaySimulator
from couriergym.envs.drawing.courier_painter import CourierPainter
from couriergym.envs.drawing.dispatch_painter import DispatchPainter
from couriergym.envs.drawing.picture import draw_panel, side_by_side
from couriergym.envs.drawing.scene import Painter
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.world.actions import Action, CourierStatus
from couriergym.world.compiled import Array
from couriergym.world.day import HOUR, MINUTE, Day, Outcome, seconds_past_midnight

MAP_SIZE = 420
_MOMENTS, _MOST_DAYS = 60, 20
_COURIERS_SAMPLED, _TICKS_SAMPLED = 128, 1000


@dataclasses.dataclass(frozen=True)
class Activity:
    episodes: int  # how many of the first episodes it is drawn from
    delivery_times: Array  # of each delivered order
    delivery_unit: str
    moments: Array  # at each of which, as a mean over the episodes:
    on_duty: Array  # couriers
    busy: Array  # couriers with an order
    open_orders: Array  # placed, and neither delivered nor lost
    moment_unit: str
    picture: Image.Image


def read_activity(name: str, policy: Policy, played: Simulator, seed: int) -> Activity | None:
    """From the finished batch that began with `seed`; None for a seat that has no such story."""
    if isinstance(played, DaySimulator):
        return _from_logs(name, played)
    if isinstance(played.task, CourierTask):
        return _from_sample(name, policy, played.task, played.num_worlds, seed)
    return None


def _picture(name: str, painter: Painter, at: float) -> Image.Image:
    return side_by_side([draw_panel(painter.ground(0), painter.scene(0, at), name, MAP_SIZE)])


def _from_logs(name: str, played: DaySimulator) -> Activity:
    days = [played.outcome(index)[:2] for index in range(min(played.num_worlds, _MOST_DAYS))]
    first = min(day.orders.placed_at[0] + seconds_past_midnight(day) for day, _ in days)
    last = max(
        day.orders.placed_at[-1] + day.terms.max_click_to_door + seconds_past_midnight(day)
        for day, _ in days
    )
    moments, painter = np.linspace(first, last, 2 * _MOMENTS), DispatchPainter(played)
    loads = [
        _load(day, outcome, painter.ended_at(index), moments - seconds_past_midnight(day))
        for index, (day, outcome) in enumerate(days)
    ]
    waits = [
        (outcome.delivered_at - day.orders.placed_at)[outcome.delivered] for day, outcome in days
    ]
    # The rush is found from the orders alone, so that every policy is shown at the same moment.
    placed_at = days[0][0].orders.placed_at
    recent = np.arange(len(placed_at)) - placed_at.searchsorted(placed_at - HOUR)
    tick = played.conditions.tick_seconds
    picture = _picture(name, painter, np.ceil(placed_at[recent.argmax()] / tick))
    minutes, (on_duty, busy, open_orders) = np.concatenate(waits) / MINUTE, np.mean(loads, axis=0)
    return Activity(
        len(days), minutes, "minutes", moments / HOUR, on_duty, busy, open_orders, "hour", picture
    )


def _load(day: Day, outcome: Outcome, ended_at: Array, moments: Array) -> list[Array]:
    def under_way(starts: Array, ends: Array) -> Array:
        began, ended = (np.sort(times).searchsorted(moments, "right") for times in (starts, ends))
        return began - ended

    courier, done = outcome.courier, outcome.delivered
    busy = [
        len(np.unique(courier[done & (outcome.assigned_at <= at) & (at < outcome.delivered_at)]))
        for at in moments
    ]
    on_duty = under_way(day.couriers.on_at, day.couriers.off_at)
    return [on_duty, np.array(busy), under_way(day.orders.placed_at, ended_at)]


def _from_sample(name: str, policy: Policy, task: CourierTask, most: int, seed: int) -> Activity:
    """These worlds keep no log, so a few episodes are played again and watched."""
    task = task.only_variant(0)  # one clock and one map
    problem = task.problems[0]
    simulator = task.simulator(min(most, max(1, _COURIERS_SAMPLED // problem.num_couriers)))
    simulator.reset(seed)
    policy.start(simulator, seed)
    painter, worlds, picture = CourierPainter(simulator), simulator.worlds, None
    now, couriers, tallies = worlds.clocks["now"], worlds.couriers, worlds.tallies
    moments = np.linspace(0, min(problem.horizon, _TICKS_SAMPLED), _MOMENTS + 1)[:-1]
    times, busy, open_orders, waits = [], [], [], [np.zeros(0)]
    while not simulator.finished.all() and now.min() < _TICKS_SAMPLED * problem.tick:
        times.append(now.copy())
        open_orders.append(tallies["placed"] - tallies["delivered"] - tallies["lost"])
        at_door = simulator.buffers.masks[..., Action.DROP_OFF.value].nonzero()
        slots = at_door[0], couriers["order"][at_door]
        ages = (now[at_door[0]] - worlds.orders["placed_at"][slots]) / problem.tick
        playing, statuses = ~simulator.finished[at_door[0]], couriers["status"].copy()
        busy.append((statuses > CourierStatus.OFFERED.value).sum(axis=1))
        painter.step(policy)
        dropped = playing & (simulator.buffers.actions[at_door] == Action.DROP_OFF.value)
        waits.append(ages[dropped] + 1)  # dropping off takes a tick
        if picture is None and painter.now(0) >= moments[_MOMENTS // 2]:
            picture = _picture(name, painter, painter.now(0))
    assert picture is not None
    steps = [each.searchsorted(moments * problem.tick, "right") - 1 for each in np.transpose(times)]
    busy_then, open_then = (
        np.take_along_axis(np.transpose(counts), np.array(steps), 1).mean(axis=0)
        for counts in (busy, open_orders)
    )
    on_duty, ticks = np.full(_MOMENTS, problem.num_couriers), np.concatenate(waits)
    return Activity(
        simulator.num_worlds,
        ticks,
        "ticks",
        moments,
        on_duty,
        busy_then,
        open_then,
        "tick",
        picture,
    )
