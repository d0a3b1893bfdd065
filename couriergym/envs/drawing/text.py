"""A scene as plain text, a letter to a cell. Streets and large grids are shown in coarser zones."""

import numpy as np

from couriergym.envs.drawing import style
from couriergym.envs.drawing.scene import Ground, Scene

_MOST_CELLS = 40
_MARKS = (*style.COURIERS.values(), style.WAITING, style.PICK_UP, style.CUSTOMER, style.RESTAURANT)


def draw_text(ground: Ground, scene: Scene, legend: tuple[style.Mark, ...] | None = None) -> str:
    across = min(ground.cells or _MOST_CELLS, _MOST_CELLS)
    xy, weights = ground.restaurants
    layers = [  # later ones cover earlier ones
        (style.RESTAURANT, xy[weights >= weights.max() / 4]),
        (style.CUSTOMER, scene.doors),
        (style.WAITING, scene.waiting),
        (style.PICK_UP, scene.pick_ups),
        *((mark, scene.couriers[scene.statuses == key]) for key, mark in style.COURIERS.items()),
    ]
    letters = np.full(across**2, style.DEMAND.letter)
    for mark, points in layers:
        letters[ground.zones(points, across)] = mark.letter
    lines = [f"{scene.clock}  ·  {scene.score}", *map(" ".join, letters.reshape(across, across))]
    lines.append("  ".join(f"{mark.letter} {mark.label}" for mark in legend or _MARKS))
    if ground.streets is not None and ground.streets.credit:
        lines.append(ground.streets.credit)
    return "\n".join(lines) + "\n"
