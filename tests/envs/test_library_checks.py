"""Gymnasium's and PettingZoo's own checks, over every id."""

import multiprocessing
import subprocess
import sys

import gymnasium as gym
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test, state_test

from couriergym.envs.catalogue import FLEET_IDS, TASK_MAKERS


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", TASK_MAKERS)
def test_gymnasium_check(env_id):
    check_env(gym.make(f"couriergym/{env_id}").unwrapped)


@pytest.mark.parametrize("env_id", FLEET_IDS)
def test_pettingzoo_checks(env_id):
    def make(kind):
        return pettingzoo.make(kind, f"couriergym/{env_id}", horizon=12)

    parallel_api_test(make("parallel"))
    api_test(make("aec"))
    parallel_seed_test(lambda: make("parallel"))
    seed_test(lambda: make("aec"))
    state_test(make("aec"), make("parallel"))


def test_ids_are_known_in_a_fresh_worker_process():
    workers = gym.make_vec("couriergym/Grid-v0", 2, "async", vector_kwargs={"context": "spawn"})
    native = gym.make_vec("couriergym/Grid-v0", 2)
    assert workers.reset(seed=3)[0].tolist() == native.reset(seed=3)[0].tolist()
    workers.close()
    assert not multiprocessing.active_children()


def test_importing_loads_nothing_heavy():
    program = "import sys, couriergym.cli.main; print({'numpy', 'gymnasium'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize("order", ["couriergym, pettingzoo", "pettingzoo, couriergym"])
def test_the_ids_are_known_whichever_is_imported_first(order):
    program = (
        f"import {order}, gymnasium; gymnasium.spec('couriergym/Offers-v0'); "
        "print(pettingzoo.make('parallel', 'couriergym/GridFleet-v0').possible_agents[-1])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "courier_3\n"
