"""Maps of a courier policy's habits, counted as it plays: where it heads, and what it refuses."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from couriergym.envs.courier.tasks import CourierTask
from couriergym.envs.drawing import style
from couriergym.envs.drawing.canvas import Canvas
from couriergym.envs.drawing.picture import DEFAULT_SIZE, headed, side_by_side
from couriergym.envs.drawing.scene import Ground, make_painter
from couriergym.envs.drawing.style import Mark
from couriergym.envs.policy import Policy
from couriergym.world.actions import FIRST_MOVE, Action, CourierStatus
from couriergym.world.compiled import Array

_COURIERS, _STEPS = 512, 100
_MOST_ZONES_ACROSS, _ZONES_ACROSS = 20, 12
_LEAST_OFFERS = 3  # for a zone's share to be shown
_STAYS = Mark("stays", "", "disc", style.INK)
_OFFERED = Mark("all offers", "", "disc", style.WHITE)
_REFUSED = Mark("share refused", "", "disc", style.PURPLE)


class Habits(NamedTuple):
    """By zone, in reading order. NaN where the policy was not seen."""

    ground: Ground
    across: int
    heading: Array  # the mean direction of an idle courier, east + north·i; staying counts as 0
    staying: Array  # the share of idle choices
    refusing_restaurant: Array  # the share of offers, by where they would be picked up
    refusing_customer: Array  # and by where they would be dropped off


def count_habits(policy: Policy, task: CourierTask, seed: int) -> Habits:
    """With several variants, in the first: a map shows one city."""
    simulator = task.only_variant(0).simulator(max(1, _COURIERS // task.num_couriers))
    ground, buffers = make_painter(simulator).ground(0), simulator.buffers
    across = min(ground.cells or _ZONES_ACROSS, _MOST_ZONES_ACROSS)
    simulator.reset(seed)
    policy.start(simulator, seed)
    worlds, idle, offers = simulator.worlds, [], []
    couriers, edges = worlds.couriers, worlds.network.edges
    for _ in range(_STEPS):
        actions = policy.act(buffers.observations, buffers.masks)
        free = (couriers["free_at"] <= worlds.clocks["now"][:, None]) & ~simulator.finished[:, None]
        choosing = (free & (couriers["status"] == CourierStatus.IDLE)).nonzero()
        move = actions[choosing] - FIRST_MOVE
        edge = edges[couriers["exits"][(*choosing, move.clip(0))]]
        idle.append(
            (couriers["place"][choosing], (move >= 0) * (edge["east"] + 1j * edge["north"]))
        )
        offered = (free & (couriers["status"] == CourierStatus.OFFERED)).nonzero()
        orders = worlds.orders[offered[0], couriers["order"][offered]]
        offers.append((orders["restaurant"], orders["customer"], actions[offered] == Action.REJECT))
        if simulator.step(actions) == simulator.num_worlds:
            break
    places, steps = map(np.concatenate, zip(*idle, strict=True))
    restaurants, customers, refused = map(np.concatenate, zip(*offers, strict=True))

    def mean(where: Array, values: Array, least: int = 1) -> Array:
        zones = ground.zones(ground.extent[where], across)
        counts = np.bincount(zones, minlength=across**2)
        return np.bincount(zones, values, across**2) / np.where(counts >= least, counts, np.nan)

    heading = mean(places, steps.real) + 1j * mean(places, steps.imag)
    refusing = (mean(where, refused, _LEAST_OFFERS) for where in (restaurants, customers))
    return Habits(ground, across, heading, mean(places, steps == 0), *refusing)


def draw_habits(habits: Habits, size: int = DEFAULT_SIZE) -> dict[str, Image.Image]:
    corner, side = habits.ground.square()
    rows, columns = np.divmod(np.arange(habits.across**2), habits.across)
    centres = corner + (np.stack([columns, rows], axis=1) + 0.5) * (1, -1) * side / habits.across
    zone = size / habits.across

    def discs(canvas: Canvas, mark: Mark, shares: Array, largest: float) -> None:
        seen = shares > 0.02
        canvas.marks(centres[seen], mark, largest * zone * np.sqrt(shares[seen]))

    def refusals(shares: Array, subtitle: str) -> Image.Image:
        canvas = Canvas(habits.ground, size)
        discs(canvas, _OFFERED, np.isfinite(shares) * 1.0, 0.26)
        discs(canvas, _REFUSED, shares, 0.26)
        return headed(canvas.finish(), "Offers refused", subtitle)

    canvas, moves = Canvas(habits.ground, size), abs(habits.heading) > 0.1
    discs(canvas, _STAYS, habits.staying, 0.15)
    arrow = np.array([-1, 1, 0.35 + 0.5j, 1, 0.35 - 0.5j]) * 0.3 * side / habits.across
    points = habits.heading[moves, None] * arrow
    arrows = centres[moves, None] + np.stack([points.real, points.imag], axis=-1)
    canvas.lines(arrows, style.BLUE, zone / 16)
    idle = headed(canvas.finish(), "Idle couriers", "arrows show where they head")
    ends = (
        refusals(habits.refusing_restaurant, "by restaurant"),
        refusals(habits.refusing_customer, "by customer"),
    )
    ground_marks = style.RESTAURANT, style.DEMAND
    return {
        "idle": side_by_side([idle], (_STAYS, *ground_marks)),
        "refusals": side_by_side(ends, (_REFUSED, *ground_marks)),
    }
