"""Genetic annealing of couriers' queues."""

from couriergym.baselines.annealing.policy import Annealing

__all__ = ["Annealing"]
