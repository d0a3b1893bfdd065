"""Reinforcement-learning environments for food delivery."""

__version__ = "0.1.0"
