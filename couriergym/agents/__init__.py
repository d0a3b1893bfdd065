"""Learners: tabular Q-learning and double DQN."""
