import numpy as np

from couriergym import Action


def observation(state):
    return {**state, "lateness": np.minimum(state.order_age / 15, 1)}


def reward(step):
    late = step.delivered & (step.before.order_age >= 15)
    return step.rewards - 50 * late


def refuse_all(observations, masks):
    return np.where(masks[:, Action.REJECT], Action.REJECT, Action.STAY)
