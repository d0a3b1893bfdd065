"""Run folders, evaluation, statistics and reports."""
