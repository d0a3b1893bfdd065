"""`DayFleet-v0`: couriers as agents on the day engine."""
