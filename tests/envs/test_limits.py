"""Past a stated limit the answer is a message, before any memory is taken."""

import os
import subprocess
import sys

import pytest

PAST_A_LIMIT = {
    "gym.make_vec('couriergym/Grid-v0', 2**20 + 1)": "num_envs must be",
    "gym.make_vec('couriergym/GridFleet-v0', 200, num_couriers=100_000)": "num_envs must be",
    "gym.make_vec('couriergym/GridFleet-v0', 1600, num_couriers=10_000)": "limit is 4 GB",
    "gym.make_vec('couriergym/Grid-v0', 2**20, order_rate=1000)": "limit is 4 GB",
    "gym.make_vec('couriergym/Dispatch-v0', 2**20)": "GB",
    "gym.make_vec('couriergym/Offers-v0', 2**20 + 1)": "num_envs must be",
    "gym.make('couriergym/Grid-v0', size=1001)": "size must be",
    "gym.make('couriergym/Grid-v0', order_rate=1e9)": "order_rate must be",
    "gym.make('couriergym/Grid-v0', order_rate=1e5, patience=10**9, horizon=10**9)": "4 GB",
    "gym.make('couriergym/GridFleet-v0', num_couriers=10**9)": "num_couriers must be",
    "gym.make('couriergym/Dispatch-v0', num_orders=10**9)": "num_orders",
    "gym.make('couriergym/Offers-v0', num_shipments=10**12)": "num_shipments must be",
    "compare(['optimal'], settings={'size': 31})": "past its limit",
    "compare(['optimal'], settings={'size': 2, 'horizon': 10**9})": "past its limit",
    "compare(['rule'], episodes=10**9)": "episodes must be",
    "train('q-learning', settings={'size': 100}, out='run')": "would not fit",
    "train('ddqn', options={'replay_size': 10**9}, out='run')": "replay_size must be",
}
PROGRAM = """
import resource, sys
import gymnasium as gym
from couriergym import InputError, compare, train

pages = int(open("/proc/self/statm").read().split()[0])
cap = pages * resource.getpagesize() + (1 << 30)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for call in sys.argv[1:]:
    try:
        print("accepted", eval(call))
    except (InputError, MemoryError) as error:
        print(repr(error))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is measured through /proc")
def test_limits_refuse_under_a_memory_cap(tmp_path):
    command = [sys.executable, "-c", PROGRAM, *PAST_A_LIMIT]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # each thread's stack counts to the cap
    answers = subprocess.check_output(command, text=True, cwd=tmp_path, env=one_thread)
    for (call, cause), answer in zip(PAST_A_LIMIT.items(), answers.splitlines(), strict=True):
        assert answer.startswith("InputError") and cause in answer, f"{call}: {answer}"
