"""The paper's transfer method: train one courier alone, then give its policy to the whole fleet.

What a courier should refuse depends on how soon the next offer comes, so the lone courier must
train at the right order rate. The fleet's own `order_rate` is far too high for it.
"""

import math

from couriergym.agents.learner import derived_seed
from couriergym.envs.courier.rule import Rule
from couriergym.envs.courier.tasks import CourierTask
from couriergym.envs.policy import play_out

_COURIERS_MEASURED = 512
_TICKS_MEASURED = 1000
_HIGHEST_CHANCE = 0.98
# A busy fleet's backlog offers an order at once, but runs dry when everyone turns choosy. Across
# loads, the rate that transfers best stays near twice a courier's share of the orders.
_MOST_SHARES = 2


def offer_rate(fleet: CourierTask) -> float:
    """The order rate at which a lone courier has as much choice as one in `fleet`."""
    setting = fleet.setting
    worlds = max(1, _COURIERS_MEASURED // setting.num_couriers)
    simulator = fleet.cut_to(_TICKS_MEASURED).simulator(worlds)
    play_out(Rule(), simulator, derived_seed(0, "offer rate"))
    tallies = simulator.worlds.tallies
    chance = min(tallies["offers"].sum() / tallies["idle_ticks"].sum(), _HIGHEST_CHANCE)
    share = setting.demand.order_rate / setting.num_couriers
    return min(-math.log1p(-chance), _MOST_SHARES * share)
