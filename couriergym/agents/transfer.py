"""The paper's transfer method: train one courier alone, then give its policy to the whole fleet.

What a courier should refuse depends on how soon the next offer comes, so the lone courier must
train at the right order rate. The fleet's own `order_rate` is far too high for it.
"""

import dataclasses
import logging
import math

from couriergym.agents.learner import derived_seed
from couriergym.envs.courier.rule import Rule
from couriergym.envs.courier.tasks import CourierTask, courier_task
from couriergym.envs.policy import play_out
from couriergym.envs.simulator import Task

_COURIERS_MEASURED = 512
_TICKS_MEASURED = 1000
_HIGHEST_PROBABILITY = 0.98
# A busy fleet's backlog offers an order at once, but runs dry when everyone turns choosy. Across
# loads, the rate that transfers best stays near twice a courier's share of the orders.
_MOST_SHARES = 2


def lone_task(task: Task) -> Task:
    """One courier of the fleet in `task`, with as much choice as it has there."""
    fleet = courier_task(task, "an agent trained alone")
    rates = [offer_rate(fleet.only_variant(index)) for index in range(len(fleet.problems))]
    span = " to ".join(dict.fromkeys(f"{rate:.3g}" for rate in (min(rates), max(rates))))
    note = f"One courier is trained alone, at this fleet's offer rate of {span} a tick."
    logging.getLogger("couriergym").info(note)
    return dataclasses.replace(fleet.alone(rates), notes=(*fleet.notes, note))


def offer_rate(fleet: CourierTask) -> float:
    """The order rate at which a lone courier has as much choice as one in `fleet`."""
    (problem,) = fleet.problems
    worlds = max(1, _COURIERS_MEASURED // problem.num_couriers)
    simulator = fleet.cut_to(_TICKS_MEASURED).simulator(worlds)
    play_out(Rule(), simulator, derived_seed(0, "offer rate"))
    tallies = simulator.worlds.tallies
    probability = min(tallies["offers"].sum() / tallies["idle_ticks"].sum(), _HIGHEST_PROBABILITY)
    share = problem.demand.order_rate / problem.num_couriers
    return min(-math.log1p(-probability), _MOST_SHARES * share)
