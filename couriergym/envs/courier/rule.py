"""What the courier's seat does when nobody plays it, as a policy."""

from couriergym.envs.courier.simulator import courier_seat
from couriergym.envs.day_fleet.simulator import FleetSimulator
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.world.actions import Action
from couriergym.world.compiled import Array, kernel
from couriergym.world.stepwise.courier_seat import rule_action
from couriergym.world.stepwise.state import Worlds, in_variant


class Rule(Policy):
    """Takes the shortest path, never rejects, and waits where it is."""

    on_autopilot = True

    def start(self, simulator: Simulator, seed: int) -> None:
        self.takes_any_rows = isinstance(simulator, FleetSimulator)
        if not self.takes_any_rows:
            self._choose = courier_seat(simulator, "rule").chooser(_follow_rule)

    def act(self, observations: Array, masks: Array) -> Array:
        if self.takes_any_rows:  # on a day: accept, or else stay
            return masks[..., Action.ACCEPT] * Action.ACCEPT.value
        return self._choose()


@kernel
def _follow_rule(worlds: Worlds, actions: Array) -> None:
    for world in range(actions.shape[0]):
        if not in_variant(worlds, world):
            continue
        for index in range(actions.shape[1]):
            actions[world, index] = rule_action(worlds.network, worlds.couriers[world, index])
