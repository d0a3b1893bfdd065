"""Forecasts the time at a customer's door from the address or place, and the hour."""

from couriergym.forecast.handover.fitting import fit
from couriergym.forecast.handover.model import HandOverModel, load

__all__ = ["HandOverModel", "fit", "load"]
