"""Rules for couriers."""
