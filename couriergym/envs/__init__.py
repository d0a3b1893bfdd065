"""Observations, and the Gymnasium, vector and PettingZoo views of the world."""
