"""Recorded days of orders and shifts."""

from couriergym.data.days.opening import READING_OPTIONS, open_day, open_days

__all__ = ["READING_OPTIONS", "open_day", "open_days"]
