"""Describes `DayFleet-v0`: a day, with its agents ringed and what they have earned."""

import dataclasses

from couriergym.envs.day_fleet.simulator import FleetSimulator
from couriergym.envs.drawing import style
from couriergym.envs.drawing.dispatch_painter import DispatchPainter
from couriergym.envs.drawing.scene import Scene


class DayFleetPainter(DispatchPainter):
    simulator: FleetSimulator
    legend = (style.AGENT, *style.LEGEND)

    def scene(self, world: int, at: float) -> Scene:
        scene, earned = super().scene(world, at), self.simulator.fleets.agents["earnings"][world]
        customers = scene.score.partition("  ·  ")[2]
        return dataclasses.replace(scene, score=f"agents earn {earned.sum():,.0f}  ·  {customers}")
