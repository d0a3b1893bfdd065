"""Times DDQN with its one-tensor Adam, and with PyTorch's optimiser class in its place."""

import statistics
import time

import torch

from couriergym import make_task
from couriergym.agents.ddqn import control_variate, learner
from couriergym.agents.ddqn.adam import Adam
from couriergym.agents.ddqn.options import DDQNOptions

UPDATES, ROUNDS = 200, 9


class TorchAdam(torch.optim.Adam):
    def __init__(self, weights):
        super().__init__([weights], fused=True)

    def step(self, learning_rate):
        self.param_groups[0]["lr"] = learning_rate
        super().step()


def cpu_seconds(function, *arguments):
    began = time.process_time()
    function(*arguments)
    return time.process_time() - began


def make_learner(optimiser):
    learner.Adam = control_variate.Adam = optimiser
    return learner.DDQN(make_task("Grid-v0"), 0, DDQNOptions())


def learn(agent):
    for _ in range(UPDATES):
        agent.learn(0.5, 1)


def main():
    torch.set_num_threads(1)
    weights = torch.nn.Parameter(torch.zeros(1))
    start_up = {kind: cpu_seconds(kind, weights) for kind in (Adam, TorchAdam)}
    agents = {kind: make_learner(kind) for kind in start_up}
    rounds = [{kind: cpu_seconds(learn, agents[kind]) for kind in agents} for _ in range(ROUNDS)]
    for kind, seconds in start_up.items():
        update = statistics.median(times[kind] for times in rounds) / UPDATES
        print(f"{kind.__name__}: {seconds:.2f} s to start, {update * 1e3:.3f} ms an update")


if __name__ == "__main__":
    main()
