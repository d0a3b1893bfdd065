"""Starts and steps a batch of stepwise worlds, and fills in the buffers."""

from couriergym.envs.buffers import Buffers
from couriergym.envs.courier.observation_context import ObservationContext
from couriergym.envs.courier.observations import observe
from couriergym.world.city import CityKind
from couriergym.world.compiled import Array, inlined, kernel
from couriergym.world.stepwise import episode
from couriergym.world.stepwise.state import Worlds, in_variant, world_at

_WORLDS_READ_AHEAD = 32


@kernel
def step_worlds(worlds: Worlds, context: ObservationContext, buffers: Buffers) -> int:
    # The same call twice, so that the compiler can strip fleets and roads out of one copy.
    is_lone = worlds.couriers.shape[1] == 1 and len(context.zones) == 0
    if is_lone and worlds.network.kind == CityKind.GRID:
        return _step_each(worlds, context, buffers)
    return _step_each(worlds, context, buffers)


@inlined
def _step_each(worlds: Worlds, context: ObservationContext, buffers: Buffers) -> int:
    actions, finished = buffers.actions, 0
    for index in range(len(actions)):
        if index % _WORLDS_READ_AHEAD == 0:
            _read_ahead(worlds, index)
        if not in_variant(worlds, index):
            continue
        world = world_at(worlds, index)
        if world.clock.finished:
            buffers.elapsed[index] = 0.0
            for courier in range(actions.shape[1]):
                buffers.rewards[index, courier] = 0.0
        else:
            buffers.elapsed[index] = episode.step(world, actions[index], buffers.rewards[index])
            buffers.truncated[index] = world.clock.finished
            observe(world, context, buffers.observations[index], buffers.masks[index])
        finished += world.clock.finished
    return finished


@inlined
def _read_ahead(worlds: Worlds, first: int) -> None:
    """Fetches the next worlds' first orders into the cache together, not one wait at a time."""
    for index in range(first, min(first + _WORLDS_READ_AHEAD, len(worlds.orders))):
        worlds.scratch[0].time += worlds.orders[index, 0].trip + worlds.orders[index, 2].trip


@kernel
def start_worlds(
    worlds: Worlds, context: ObservationContext, buffers: Buffers, which: Array, starts: Array
) -> None:
    for index in range(len(which)):
        if which[index] and in_variant(worlds, index):
            world = world_at(worlds, index)
            episode.start(world, starts)
            buffers.truncated[index] = False
            observe(world, context, buffers.observations[index], buffers.masks[index])
