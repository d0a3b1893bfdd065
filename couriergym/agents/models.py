"""A model is what a learner has learned, as plain data that can be stored and played."""

import pkgutil
from typing import Any, NamedTuple

from couriergym.agents.autopilot import OnAutopilot
from couriergym.envs.policy import Policy
from couriergym.errors import check_choice
from couriergym.world.compiled import Array

# Each kind of model, and the policy that plays it, given its description and weights. PyTorch
# loads only for a network.
MODEL_KINDS = {
    "table": "couriergym.agents.tabular.q_table:TablePolicy",
    **dict.fromkeys(
        ("shared", "factored", "joint"), "couriergym.agents.ddqn.networks:NetworkPolicy"
    ),
}


class Model(NamedTuple):
    description: dict[str, Any]  # JSON: `kind`, `autopilot` and the shape of the weights
    weights: dict[str, Array]

    def policy(self) -> Policy:
        """The greedy policy."""
        shape = dict(self.description)
        autopilot, kind = shape.pop("autopilot"), check_choice("model", shape["kind"], MODEL_KINDS)
        policy: Policy = pkgutil.resolve_name(MODEL_KINDS[kind])(shape, self.weights)
        return OnAutopilot(policy) if autopilot else policy
