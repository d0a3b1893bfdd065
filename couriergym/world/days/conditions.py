"""The conditions under which a day is played."""

import dataclasses

from couriergym.errors import check_number
from couriergym.world.days.traffic import Traffic

MAX_RATE = 0.9


@dataclasses.dataclass(frozen=True)
class Conditions:
    tick_seconds: float = 60.0
    tip_scale: float = 5.0
    preparation_noise: float = 0.0  # the deviation of the logarithm of a preparation time
    travel_noise: float = 0.0  # the mean share by which a leg is slower than the road allows
    decline_rate: float = 0.0  # of offers
    no_show_rate: float = 0.0  # of shifts
    cancel_rate: float = 0.0  # of orders
    traffic: Traffic | None = None

    def __post_init__(self) -> None:
        for name, low, high in (
            ("tick_seconds", 1, 3600),
            ("tip_scale", 0.001, float("inf")),
            ("preparation_noise", 0, 2),
            ("travel_noise", 0, 2),
            ("decline_rate", 0, MAX_RATE),
            ("no_show_rate", 0, MAX_RATE),
            ("cancel_rate", 0, MAX_RATE),
        ):
            object.__setattr__(self, name, check_number(name, getattr(self, name), low, high))

    @property
    def is_random(self) -> bool:
        """Whether the seed changes how a recorded day goes."""
        noise = self.preparation_noise + self.travel_noise
        return noise + self.decline_rate + self.no_show_rate + self.cancel_rate > 0
