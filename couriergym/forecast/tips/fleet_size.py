"""How many couriers a place has, from a straight line through other places' GDP and couriers."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import linregress

from couriergym.data.files import PathLike
from couriergym.data.tables.table import read_table
from couriergym.errors import InputError, check_number

COLUMNS = {"gdp": ["gross_domestic_product"], "couriers": ["deliverymen", "riders", "drivers"]}


@dataclass(frozen=True)
class FleetEstimate:
    couriers: float  # in the table's unit
    slope: float
    intercept: float
    pearson_r: float
    p_value: float
    extrapolated: bool

    def __str__(self) -> str:
        return (
            f"About {self.couriers:,.6g} couriers, in the table's unit.\n"
            f"couriers = {self.slope:.4g} × GDP {self.intercept:+.4g}; "
            f"Pearson's r = {self.pearson_r:.3f} (p = {self.p_value:.2g})."
            + ("\nThis GDP is outside the table's range." if self.extrapolated else "")
        )


def estimate_fleet(
    table: PathLike, gdp: float, share: float = 1.0, columns: dict[str, str] | None = None
) -> FleetEstimate:
    """The couriers in `share` of a place with this `gdp`, in the units of `table`."""
    check_number("gdp", gdp, 0)
    check_number("share", share, 0, 1)
    places = read_table(table, COLUMNS, columns)
    gdps, couriers = places.numbers("gdp", 0), places.numbers("couriers", 0)
    if len(places) < 3 or not (np.ptp(gdps) and np.ptp(couriers)):
        raise InputError(f"{table} needs three or more places, which differ in GDP and couriers.")
    is_total = np.isclose(2 * gdps, gdps.sum()) & np.isclose(2 * couriers, couriers.sum())
    places.refuse("gdp", is_total, "is the total of the other rows; remove that row")
    line = linregress(gdps, couriers)
    whole = line.intercept + line.slope * gdp
    if whole <= 0:
        raise InputError(f"the line through {table} gives no couriers at a GDP of {gdp:g}")
    figures = map(float, (whole * share, line.slope, line.intercept, line.rvalue, line.pvalue))
    estimate, slope, intercept, r, p = figures
    return FleetEstimate(estimate, slope, intercept, r, p, not gdps.min() <= gdp <= gdps.max())
