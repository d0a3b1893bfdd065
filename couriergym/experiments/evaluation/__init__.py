"""Scoring and comparing policies."""
