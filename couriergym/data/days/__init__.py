"""Recorded days of orders and shifts."""

from couriergym.data.days.opening import open_day

__all__ = ["open_day"]
