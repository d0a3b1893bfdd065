"""A batch that is shared between cores plays exactly as it does on one."""

import copy
import multiprocessing
import subprocess
import sys
import threading

import gymnasium as gym
import numba
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import couriergym
from couriergym.envs import cores
from couriergym.envs.catalogue import DAY_FLEET_ID, SET_IDS, TASK_MAKERS

SHORT = {"Dispatch-v0": {}, "Offers-v0": {"num_shipments": 5}}


@pytest.fixture
def make(monkeypatch):
    def make(env_id, threads, **settings):
        monkeypatch.setattr(cores, "NUMBERS_PER_CORE", 1)
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        settings = SHORT.get(env_id, {"horizon": 9}) | settings
        envs = gym.make_vec(f"couriergym/{env_id}", 7, **settings)
        envs.reset(seed=3)
        return envs

    return make


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("env_id", sorted({*TASK_MAKERS} - {*SET_IDS, DAY_FLEET_ID}))
def test_three_threads_give_the_results_of_one(make, env_id, mode):
    alone, shared = (make(env_id, threads, autoreset_mode=mode) for threads in (1, 3))
    act = couriergym.load_policy("random", alone)
    for step in range(80):
        actions = act()
        assert data_equivalence(alone.step(actions), shared.step(actions), exact=True)
        if step == 40:
            shared = copy.deepcopy(shared)
    np.testing.assert_equal(alone.scores(), shared.scores())
    assert sum(thread.name.startswith("couriergym") for thread in threading.enumerate()) >= 2


def test_busy_fleets_share_no_scratch_space(make):
    crowd = {"num_couriers": 600, "order_rate": 90, "horizon": 30}
    alone, shared = (make("GridFleet-v0", threads, **crowd).simulator for threads in (1, 3))
    for _ in range(30):
        actions = alone.buffers.masks.argmax(-1)
        alone.step(actions)
        shared.step(actions)
        np.testing.assert_array_equal(alone.buffers.observations, shared.buffers.observations)


@pytest.mark.parametrize("bad", [-1, 9])
def test_a_bad_action_in_one_share_moves_no_other(make, bad):
    envs = make("Grid-v0", 3)
    with pytest.raises(couriergym.InputError, match=f"not {bad}"):
        envs.step([0] * 6 + [bad])
    assert not envs.simulator.worlds.clocks["now"].any()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own(make):
    envs = make("Grid-v0", 3)
    envs.step([0] * 7)
    child = multiprocessing.get_context("fork").Process(target=envs.step, args=([0] * 7,))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_a_thread_that_outlives_the_main_one_can_go_on_stepping():
    program = (
        "import threading; from couriergym.envs.cores import in_parallel\n"
        "def late(): threading.main_thread().join(); print(in_parallel([int, float]))\n"
        "in_parallel([int, int]); threading.Thread(target=late).start()"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[0, 0.0]\n"


def test_small_batches_stay_on_one_core(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 4)
    assert cores.split_worlds(8191, 16) == [slice(0, 8191)]
    assert cores.split_worlds(8192, 16) == [slice(0, 4096), slice(4096, 8192)]
    assert cores.split_worlds(1, 10**6) == [slice(0, 1)]
    assert len(cores.split_worlds(10**6, 16)) == 4
