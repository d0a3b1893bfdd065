"""Records `DayFleet-v0` for `export`: a row runs from one decision of a courier to its next."""

import numpy as np

from couriergym.envs.day_fleet.simulator import Decisions, FleetSimulator
from couriergym.envs.policy import Policy
from couriergym.world.actions import Action
from couriergym.world.compiled import Array


def decision_rows(policy: Policy, simulator: FleetSimulator, seed: int) -> dict[str, Array]:
    """Plays an episode in each world. A courier's last row ends with its day, in a blank."""
    simulator.reset(seed)
    policy.start(simulator, seed)
    rounds, taken = [], []
    while not simulator.finished.all():
        rounds.append(simulator.decisions())
        policy.step(simulator)
        taken.append(simulator.buffers.actions[rounds[-1].worlds, rounds[-1].agents])
    made = Decisions(*map(np.concatenate, zip(*rounds, strict=True)))
    order = np.lexsort((made.agents, made.worlds))
    worlds, agents, observations, masks, rewards, elapsed = (part[order] for part in made)
    is_last = np.diff(worlds * simulator.num_agents + agents, append=-1) != 0
    ends, platforms = (worlds[is_last], agents[is_last]), simulator.platforms
    since = platforms.clocks["now"][:, None] - simulator.fleets.agents["asked_at"]

    def following(part: Array, last: Array | float) -> Array:
        shifted = np.roll(part, -1, axis=0)
        shifted[is_last] = last
        return shifted

    return {
        "episode": worlds,
        "agent": agents,
        "observations": observations,
        "masks": masks,
        "actions": np.concatenate(taken)[order],
        "rewards": following(rewards, simulator.last_rewards()[ends]),
        "elapsed": following(elapsed, (since * platforms.rules["ticks_per_unit"][:, None])[ends]),
        "next_observations": following(observations, 0),
        "next_masks": following(masks, np.arange(simulator.num_actions) == Action.STAY),
        "terminated": is_last,
        "truncated": np.zeros_like(is_last),
    }
