"""A model is what a learner has learned, as plain data that can be stored and played."""

from typing import Any, NamedTuple

from couriergym.envs.policy import Policy
from couriergym.world.compiled import Array


class Model(NamedTuple):
    description: dict[str, Any]  # JSON: `kind`, `autopilot` and the shape of the weights
    weights: dict[str, Array]

    def policy(self) -> Policy:
        """The greedy policy. PyTorch loads only for a network."""
        from couriergym.agents.autopilot import OnAutopilot
        from couriergym.agents.tabular.q_table import TablePolicy

        shape = dict(self.description)
        autopilot = shape.pop("autopilot")
        policy: Policy
        if shape["kind"] == "table":
            policy = TablePolicy(shape["size"], self.weights["values"])
        else:
            from couriergym.agents.ddqn.networks import NetworkPolicy

            policy = NetworkPolicy(shape, self.weights)
        return OnAutopilot(policy) if autopilot else policy
