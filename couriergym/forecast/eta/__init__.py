"""Arrival time: the minutes from placing an order to its delivery, whole and in stages."""

from couriergym.forecast.eta.fitting import fit
from couriergym.forecast.eta.model import ArrivalModel, load

__all__ = ["ArrivalModel", "fit", "load"]
