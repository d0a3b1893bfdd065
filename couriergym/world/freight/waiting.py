"""What it costs, on average, to wait for the offers still to come and choose among them best.

With n offers expected, the cost v obeys dv/dn = −E[max(v − rate, 0)], from the fall-back rate at
n = 0. That gain is linear between two possible rates, so each stretch has an exact solution.
"""

import numpy as np

from couriergym.world.compiled import Array
from couriergym.world.freight.market import OfferDistributions


class WaitingCost:
    """For rates that are their mean plus their spread times one of `deviations`, equally likely."""

    def __init__(self, deviations: Array) -> None:
        levels, counts = np.unique(deviations, return_counts=True)
        # Stretch k runs from level k up to `_top[k]`; the last goes on for ever.
        self._top = np.append(levels[1:], levels[-1] + 1)
        self._slope = counts.cumsum() / counts.sum()
        self._gain = np.cumsum(self._slope * (self._top - levels))
        to_cross = np.diff(np.log(self._gain)) / self._slope[1:]
        self._offers = np.append(0, to_cross.cumsum())  # to come down from each top to the first

    def __call__(self, to_come: OfferDistributions, fallback: Array) -> Array:
        """An offer is worth taking exactly when it is below this."""
        start = (fallback - to_come.mean) / to_come.spread
        k = self._top[:-1].searchsorted(start)
        gain = np.maximum(self._gain[k] - self._slope[k] * (self._top[k] - start), 1e-300)
        offers = self._offers[k] + np.log(gain / self._gain[k]) / self._slope[k] - to_come.expected
        k = self._offers[:-1].searchsorted(offers)
        change = np.expm1(self._slope[k] * (offers - self._offers[k]))
        end = self._top[k] + change * self._gain[k] / self._slope[k]
        return np.minimum(to_come.mean + to_come.spread * end, fallback)
