"""A district's lunch rush from 11:00 to 14:00, dispatched by `annealing`."""

import dataclasses
import datetime

import numpy as np
import pandas as pd

from couriergym.baselines.annealing.policy import Annealing
from couriergym.data.district import District
from couriergym.data.survey import Survey, deal, expand
from couriergym.envs.dispatch.task import DispatchTask
from couriergym.envs.tasks import make_task
from couriergym.experiments.replays import play_days
from couriergym.world.calibration.parameters import Calibration
from couriergym.world.day import HOUR, MINUTE, Couriers, Day, Orders, Restaurants, Terms
from couriergym.world.streets import Floats

OPENS, PEAK, CLOSES = 11, 12.25, 14
PREPARATION = 5 * MINUTE
TERMS = Terms(pick_up_service=3 * MINUTE, drop_off_service=4 * MINUTE, capacity=4)


@dataclasses.dataclass(frozen=True, eq=False)
class PeakScenario:
    day: Day
    km: Floats  # of each order's ride
    calibration: Calibration | None = None

    def with_tips(self, tips: Floats) -> "PeakScenario":
        orders = dataclasses.replace(self.day.orders, tip=tips)
        return dataclasses.replace(self, day=dataclasses.replace(self.day, orders=orders))

    def orders(self) -> pd.DataFrame:
        """What is known of each order when it is placed."""
        orders = self.day.orders
        tipped = orders.tip > 0
        return pd.DataFrame(
            {
                "hour": OPENS + orders.placed_at / HOUR,
                "km": self.km,
                "couriers": len(self.day.couriers),
                "average_tip": orders.tip.sum() / max(tipped.sum(), 1),
                "tipped_share": tipped.mean(),
                "tip": orders.tip,
            }
        )

    def simulate(self, policy: Annealing | None = None) -> Floats:
        """Each order's minutes to the door; infinite if it was lost."""
        # In a district, every preparation and hand-over takes the same time, so is no secret.
        known = {"preparation_forecast": "truth", "hand_over_forecast": "truth"}
        settings = {"calibration": self.calibration} if self.calibration else known
        task = make_task("Dispatch-v0", scenario=self.day, **settings)
        assert isinstance(task, DispatchTask)
        outcome = next(play_days(policy or Annealing(keep_traces=0), task, 1, 0)).outcome
        waits = (outcome.delivered_at - self.day.orders.placed_at) / MINUTE
        return np.where(outcome.delivered, waits, np.inf)


def draw_peak_scenario(
    district: District, survey: Survey, orders: int, couriers: int, seed: int
) -> PeakScenario:
    """Orders come from the survey, and couriers start at destinations by population."""
    drawn, rng = expand(survey, district, orders, seed), np.random.default_rng([seed, 1])
    xy, kitchens = district.streets.xy, district.restaurants
    placed = np.sort((rng.triangular(OPENS, PEAK, CLOSES, orders) - OPENS) * HOUR).round()
    times = placed, placed + PREPARATION, placed + TERMS.target_click_to_door
    customers = xy[district.destinations[drawn.destination]]
    starts = xy[deal(district.destinations, district.population, couriers, rng)]
    end = (CLOSES - OPENS) * HOUR + TERMS.max_click_to_door
    day = Day(
        "lunch",
        TERMS,
        Restaurants(np.arange(len(kitchens), dtype=object), xy[kitchens]),
        Orders(np.arange(orders, dtype=object), drawn.restaurant, customers, *times, drawn.tip),
        Couriers(
            np.arange(couriers, dtype=object), starts, np.zeros(couriers), np.full(couriers, end)
        ),
        start=datetime.time(OPENS),
        streets=district.streets,
    )
    return PeakScenario(day, district.ride_km[drawn.destination, drawn.restaurant])
