"""The hyperparameters of the three DDQN agents."""

import dataclasses

from couriergym.errors import check_flag, check_number


@dataclasses.dataclass(frozen=True)
class DDQNOptions:
    """Sizes count couriers: with 4 to a world, `num_envs=256` runs 64 worlds."""

    gamma: float = 0.97  # per tick
    gamma_per_step: float = 1.0  # a further discount, for steps that take no time
    learning_rate: float = 0.02  # at the start
    hidden_size: int = 160
    hidden_layers: int = 1
    num_envs: int = 256  # stepped once for each update
    batch_size: int = 512
    replay_size: int = 500_000
    target_rate: float = 0.2  # how far the target network follows, per update
    max_grad_norm: float = 1.0  # 0 turns clipping off
    epsilon_start: float = 0.5
    epsilon_end: float = 0.1  # reached halfway through the budget
    gap_increase: float = 0.9  # advantage learning's share, reached at the end of the budget
    learn_routes: bool = True  # on a grid; otherwise, and always on roads, train on autopilot
    teammates: float = 3  # how many colleagues' errors a courier's update takes in

    def __post_init__(self) -> None:
        for name in (
            "gamma_per_step",
            "learning_rate",
            "target_rate",
            "epsilon_start",
            "epsilon_end",
        ):
            check_number(name, getattr(self, name), 0, 1)
        check_number("gap_increase", self.gap_increase, 0, 0.99)
        check_flag("learn_routes", self.learn_routes)
        check_number("gamma", self.gamma, 0, 0.9999)
        check_number("max_grad_norm", self.max_grad_norm, 0)
        check_number("teammates", self.teammates, 0)
        check_number("hidden_layers", self.hidden_layers, 1, 8, whole=True)
        check_number("hidden_size", self.hidden_size, 1, 4096, whole=True)
        check_number("num_envs", self.num_envs, 1, 65_536, whole=True)
        check_number("batch_size", self.batch_size, 1, 65_536, whole=True)
        check_number("replay_size", self.replay_size, self.num_envs, 10_000_000, whole=True)


# A team's error is noisier than one courier's, and its gains come later.
FLEET_OPTIONS = DDQNOptions(
    gamma=0.98,
    learning_rate=8e-3,
    hidden_size=112,
    hidden_layers=2,
    num_envs=512,
    batch_size=1024,
    target_rate=0.05,
    gap_increase=0.8,
    epsilon_start=0.2,
    epsilon_end=0.04,
    learn_routes=False,
)
# A step is a decision, and a courier's choices bear on the rest of its shift.
DAY_FLEET_OPTIONS = DDQNOptions(
    gamma=0.985,
    learning_rate=3e-3,
    hidden_size=64,
    hidden_layers=2,
    num_envs=64,
    batch_size=512,
    target_rate=0.05,
    gap_increase=0.2,
    epsilon_start=0.5,
    epsilon_end=0.15,
)
# A tick is a shipment, and no decision bears on the next one.
OFFERS_OPTIONS = DDQNOptions(gamma=0, epsilon_start=0.5, epsilon_end=0.3, gap_increase=0.5)
# One decision among hundreds leaves almost no trace far ahead, so look only a little way.
DISPATCH_OPTIONS = DDQNOptions(
    gamma=0.9, gamma_per_step=0.3, num_envs=64, epsilon_start=0.3, epsilon_end=0.05, gap_increase=0
)
