"""Forecasts learned from order logs.

Every job takes one path: `logs` reads, `splits` divides, `scores` scores, and `saving` writes and
loads. Those need no extra; a job gets XGBoost through `extra.require`.
"""
