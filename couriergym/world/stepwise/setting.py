from couriergym.world.stepwise.problem import MAX_STATE_BYTES  # OLD NAME

__all__ = ["MAX_STATE_BYTES"]
