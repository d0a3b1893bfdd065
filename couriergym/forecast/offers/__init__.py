"""Carrier offers: how many a shipment will get, at what rates, and which to take."""

from couriergym.forecast.offers.fitting import fit
from couriergym.forecast.offers.model import OfferModel, load

__all__ = ["OfferModel", "fit", "load"]
