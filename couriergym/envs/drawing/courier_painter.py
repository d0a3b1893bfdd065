"""Describes the grid and road environments."""

import numpy as np

from couriergym.envs.courier.simulator import CourierSimulator
from couriergym.envs.drawing.scene import Ground, Painter, Scene, Spots
from couriergym.envs.drawing.ways import Ways, rest_of
from couriergym.envs.policy import Policy
from couriergym.world.actions import Action, CourierStatus, OrderStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array
from couriergym.world.stepwise.problem import Problem

_MOST_TRIPS_SHOWN = 12  # in a larger fleet they would hide the streets


def _ground(problem: Problem) -> Ground:
    city, demand, xy = problem.city, problem.demand, problem.city.xy
    spots = Spots(xy, demand.restaurants), Spots(xy, demand.customers)
    return Ground(xy, *spots, getattr(city, "streets", None), getattr(city, "size", None))


class CourierPainter(Painter):
    simulator: CourierSimulator

    def __init__(self, simulator: CourierSimulator) -> None:
        super().__init__(simulator)
        self._grounds = [_ground(problem) for problem in simulator.problems]
        self.ticks_per_frame = 1.0 if simulator.problems[0].on_grid else 0.5
        self._skips_forced = False
        # The world forgets these, so `step` keeps them for the first world:
        self._exits: Array | None = None  # as they were before the last step
        self._refusals: list[tuple[float, int, int]] = []  # tick, restaurant and customer

    def _problem(self, world: int) -> Problem:
        return self.simulator.problems[self.simulator.variant_of(world)]

    def now(self, world: int) -> float:
        return self.simulator.worlds.clocks["now"][world].item() / self._problem(world).tick

    def ground(self, world: int) -> Ground:
        return self._grounds[self.simulator.variant_of(world)]

    def step(self, policy: Policy) -> None:
        """Forced actions, which the world would play unseen, are played here one at a time."""
        worlds, buffers = self.simulator.worlds, self.simulator.buffers
        self._skips_forced |= self.simulator.stop_skipping()
        if self._skips_forced and self._exits is not None:
            actions, asked = buffers.masks.argmax(-1), (buffers.masks.sum(-1) > 1).any(-1)
            if asked.any():
                actions[asked] = policy.act(buffers.observations, buffers.masks)[asked]
        else:
            actions = policy.act(buffers.observations, buffers.masks)
        self._exits = worlds.couriers["exits"][0].copy()
        self._note_refusals(actions[0])
        self.simulator.step(actions)

    def _note_refusals(self, actions: Array) -> None:
        worlds, masks = self.simulator.worlds, self.simulator.buffers.masks[0]
        refusing = (actions == Action.REJECT.value) & (masks[:, Action.REJECT.value] == 1)
        if refusing.any():
            now, orders = self.now(0), worlds.orders[0, worlds.couriers["order"][0, refusing]]
            self._refusals = [each for each in self._refusals if each[0] >= now - 1]
            self._refusals += [(now, order["restaurant"], order["customer"]) for order in orders]

    def scene(self, world: int, at: float) -> Scene:
        worlds = self.simulator.variants[self.simulator.variant_of(world)]
        problem, ground = self._problem(world), self.ground(world)
        xy, ways = ground.extent, Ways(worlds.network, ground.extent, ground.streets)
        couriers, orders = worlds.couriers[world], worlds.orders[world]
        routes = self._routes(ways, couriers, at * problem.tick)
        taken = orders[orders["status"] >= OrderStatus.OFFERED]
        coming = taken[taken["status"] != OrderStatus.ON_BOARD]
        few = len(couriers) <= _MOST_TRIPS_SHOWN
        refused = [places for when, *places in self._refusals if when >= at - 1]
        return Scene(
            clock=f"tick {int(at)} of {problem.horizon:,}",
            score=self._score(worlds.tallies[world]),
            couriers=np.array([route[0] for route in routes]),
            statuses=couriers["status"].copy(),
            routes=routes,
            waiting=xy[orders["restaurant"][orders["status"] == OrderStatus.WAITING]],
            pick_ups=xy[coming["restaurant"]],
            doors=xy[taken["customer"]],
            trips=ways.between(coming["restaurant"], coming["customer"]) if few else (),
            refused=ways.between(*np.array(refused).T) if few and refused else (),
        )

    def _routes(self, ways: Ways, couriers: Array, time: float) -> list[Array]:
        places, edges = couriers["place"], ways.network.edges
        is_idle = couriers["status"] == CourierStatus.IDLE
        routes = ways.between(places, np.where(is_idle, places, couriers["target"]))
        # A courier in mid-edge still has the exits that it chose from, and one of them leads here.
        exits = couriers["exits"] if self._exits is None else self._exits
        left = couriers["free_at"] - time
        riding = (exits != NONE) & (edges["head"][exits] == places[:, None]) & (left[:, None] > 0)
        for index, edge in zip(riding.nonzero()[0], exits[riding], strict=True):
            ahead = rest_of(ways.along(edge), 1 - left[index] / edges["time"][edge])
            routes[index] = np.concatenate([ahead, routes[index]])
        return routes

    def _score(self, tally: np.void) -> str:
        parts = [f"return {round(tally['reward']):,}", f"{tally['delivered']:,} delivered"]
        parts.append(f"{tally['rejections']:,} refused")
        if self.simulator.task.is_fleet:  # what a lone courier misses goes to others
            parts.append(f"{tally['lost']:,} lost")
        return "  ·  ".join(parts)
