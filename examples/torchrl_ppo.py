import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.collectors import Collector
from torchrl.data import Binary, Composite
from torchrl.envs import GymEnv, default_info_dict_reader
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import couriergym  # noqa: F401 (registers the ids)

torch.manual_seed(0)
env = GymEnv("couriergym/Grid-v0", size=5, categorical_action_encoding=True)
mask = Composite(action_mask=Binary(9))
env.set_info_dict_reader(default_info_dict_reader(["action_mask"], spec=mask))
env.set_seed(0)

inputs = env.observation_spec["observation"].shape[-1]
actor = ProbabilisticActor(
    TensorDictSequential(
        TensorDictModule(MLP(inputs, 9, num_cells=[64, 64]), ["observation"], ["logits"]),
        TensorDictModule(torch.Tensor.bool, ["action_mask"], ["mask"]),
    ),
    in_keys=["logits", "mask"],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(inputs, 1, num_cells=[64, 64]))
advantage = GAE(gamma=0.9, lmbda=0.8, value_network=critic, average_gae=True)
losses = ClipPPOLoss(actor, critic)
optimizer = torch.optim.Adam(losses.parameters(), 3e-3)

returns = []
for batch in Collector(env, actor, frames_per_batch=400, total_frames=6000):
    returns.append(batch["next", "reward"].sum().item() / 2)  # two episodes
    with torch.no_grad():
        advantage(batch)
    for _ in range(10):
        loss = losses(batch)
        optimizer.zero_grad()
        (loss["loss_objective"] + loss["loss_critic"] + loss["loss_entropy"]).backward()
        optimizer.step()
print(returns)
