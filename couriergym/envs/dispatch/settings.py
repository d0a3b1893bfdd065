"""The settings of the day environments."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from couriergym.data.calibrations import is_calibration, open_calibration
from couriergym.envs.user_functions import read_function
from couriergym.errors import InputError, check_choice, check_mapping, check_number
from couriergym.world.calibration.parameters import Calibration
from couriergym.world.day import MAX_ORDERS, MAX_SHIFTS, Terms
from couriergym.world.days.synthetic.address_text import LANGUAGES
from couriergym.world.what_ifs import WhatIfs

BUILT_IN = ("town", "grid", "streets")
REWARDS = ("wait", "delay")
ACTION_FORMS = ("plan", "scores")
TERMS = tuple(field.name for field in dataclasses.fields(Terms))
MAX_ROWS = 4096  # of orders, or of couriers, in an observation of `Assignment-v0`

Function = Callable[[Any], Any] | str | None  # or its `module:name`


@dataclasses.dataclass(frozen=True)
class DaySettings:
    """docs/dispatch.md and docs/world.md explain each. None leaves a value to the day."""

    scenario: Any = "town"
    num_candidates: int = 6
    reward: str = "wait"
    observation_function: Function = None
    reward_function: Function = None
    courier_policy: Any = None
    # `Conditions`, which checks them:
    tick_seconds: float = 60.0
    tip_scale: float = 5.0
    preparation_noise: float = 0.0
    travel_noise: float | None = None  # 0, or the calibration's
    decline_rate: float | None = None  # likewise
    no_show_rate: float = 0.0
    cancel_rate: float = 0.0
    traffic: Any = None
    # `WhatIfs`, which checks them:
    fleet_scale: float = 1.0
    demand_scale: float = 1.0
    max_trip_km: float | None = None
    calibration: Any = None
    # The ground and the fleet:
    city: Any = None
    max_speed_kmh: float | None = None
    vehicles: Mapping[str, Mapping[str, Any]] | None = None
    fleet_mix: Mapping[str, float] | None = None
    # Drawing a synthetic day:
    num_orders: int | None = None
    num_couriers: int | None = None
    addresses: str | None = None
    # Reading a recorded one:
    columns: Mapping[str, str] | None = None
    day_first: bool | None = None
    time_zone: str | None = None
    time_unit: str | None = None
    skip_bad_rows: bool | None = None
    # `Terms`, which checks them:
    metres_per_minute: float | None = None
    time_step: float | None = None
    pick_up_service: float | None = None
    drop_off_service: float | None = None
    target_click_to_door: float | None = None
    max_click_to_door: float | None = None
    max_time_on_board: float | None = None
    pay_per_order: float | None = None
    pay_per_km: float | None = None
    pay_per_hour: float | None = None
    capacity: int | None = None
    one_restaurant_bundles: bool | None = None
    # What dispatchers plan with:
    preparation_forecast: Any = None
    hand_over_forecast: Any = None

    def __post_init__(self) -> None:
        check_number("num_candidates", self.num_candidates, 1, 64, whole=True)
        check_choice("reward", self.reward, REWARDS)
        for name in "observation_function", "reward_function":
            read_function(name, getattr(self, name))
        self._check_counts(num_orders=MAX_ORDERS // 2, num_couriers=MAX_SHIFTS)
        if self.addresses is not None:
            check_choice("addresses", self.addresses, LANGUAGES)
        shares = check_mapping("fleet_mix", self.fleet_mix)
        total = sum(check_number(f"fleet_mix.{name}", share, 0) for name, share in shares.items())
        if self.fleet_mix is not None and total == 0:
            raise InputError("fleet_mix needs a vehicle with a share above 0")
        check_mapping("vehicles", self.vehicles)
        if self.travel_noise is None or self.decline_rate is None:
            fitted = self.open_calibration() or Calibration()
            noise = fitted.speeds.travel_noise if fitted.speeds else 0.0
            for name, value in ("travel_noise", noise), ("decline_rate", fitted.decline_rate):
                if getattr(self, name) is None:
                    object.__setattr__(self, name, value or 0.0)

    def open_calibration(self) -> Calibration | None:
        """Days that are drawn from a calibration play under it, unless another is given."""
        if self.calibration is None and not self.draws_from_calibration:
            return None
        return open_calibration(self.scenario if self.calibration is None else self.calibration)

    @property
    def draws_from_calibration(self) -> bool:
        return is_calibration(self.scenario) and self.scenario not in BUILT_IN

    @property
    def terms(self) -> dict[str, Any]:
        """Those that replace the day's own."""
        return {name: value for name in TERMS if (value := getattr(self, name)) is not None}

    @property
    def what_ifs(self) -> WhatIfs:
        return WhatIfs(self.fleet_scale, self.demand_scale, self.max_trip_km)

    def refuse(self, names: tuple[str, ...], kind: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"{name} does not apply to {kind}")

    def _check_counts(self, **limits: int) -> None:
        for name, most in limits.items():
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 1, most, whole=True)


@dataclasses.dataclass(frozen=True)
class AssignmentSettings(DaySettings):
    max_orders: int | None = None
    max_couriers: int | None = None
    action_form: str = "plan"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts(max_orders=MAX_ROWS, max_couriers=MAX_ROWS)
        check_choice("action_form", self.action_form, ACTION_FORMS)
