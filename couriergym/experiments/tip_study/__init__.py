"""The study behind `tips fit`."""

from couriergym.experiments.tip_study.study import study_tips

__all__ = ["study_tips"]
