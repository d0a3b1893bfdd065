import numpy as np
import torch

import couriergym

torch.manual_seed(0)
steps = couriergym.export("matching", "Assignment-v0", episodes=2)
seen, chosen = steps["observations"], steps["actions"]["scores"]
network = torch.nn.Sequential(torch.nn.Linear(31, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1))


def pair_scores(parts, worlds, rows):
    """[orders, couriers], from each order's, courier's and pair's own columns."""
    couriers = parts["couriers"][worlds]
    orders = parts["orders"][worlds, rows, None].repeat(couriers.shape[1], axis=1)
    pairs = [parts["pairs"][worlds, rows], parts["assigned"][worlds, rows, :, None]]
    inputs = torch.as_tensor(np.concatenate([orders, couriers, *pairs], -1, dtype=np.float32))
    is_forbidden = torch.as_tensor(parts["allowed"][worlds, rows] == 0)
    return network(inputs)[..., 0].masked_fill(is_forbidden, -1e9)


ticks, rows = np.nonzero((chosen * seen["allowed"]).any(-1) & (seen["orders"][..., 1] == 1))
optimizer = torch.optim.Adam(network.parameters(), 0.003)
for batch in np.random.default_rng(0).integers(len(ticks), size=(1500, 64)):
    target = torch.as_tensor(chosen[ticks[batch], rows[batch]].argmax(-1))
    loss = torch.nn.functional.cross_entropy(pair_scores(seen, ticks[batch], rows[batch]), target)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


@torch.no_grad()
def clone(observations, allowed):
    scores, movable = np.zeros(allowed.shape, np.float32), np.nonzero(allowed.any(-1))
    scores[movable] = pair_scores(observations, *movable).log_softmax(-1)
    return scores


result = couriergym.compare(["nearest", clone, "matching"], "Assignment-v0", episodes=5)
print(result)
