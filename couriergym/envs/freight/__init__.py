"""`Offers-v0`."""
