"""The study of Bozanta et al. (2022) on synthetic orders. Writes results/paper/.

Budgets are in steps, so a run repeats exactly, and one that is stopped goes on where it was.
"""

import argparse
import itertools
from pathlib import Path
from typing import Any

from paper_figures import LOADS, settings, write_results

from couriergym.experiments.sweeps.sweep import sweep

TABLE_STEPS = {3: 20_000_000, 5: 50_000_000, 8: 150_000_000, 10: 200_000_000}
LONE_STEPS, FLEET_STEPS = 600_000, 600_000  # a fleet's are shared among its couriers
ABLATIONS = {
    "everything": ({}, {}),
    "no rejecting": ({"can_reject": False}, {}),
    "no idle moves": ({"can_roam": False}, {}),
    "no gradient clipping": ({}, {"max_grad_norm": 0}),
}


def main_experiment(size: int, couriers: int, load: str) -> dict[str, Any]:
    steps = {"q-learning": TABLE_STEPS[size], "ddqn": LONE_STEPS}
    if couriers > 1:
        steps |= {"ddqn-joint": 2 * FLEET_STEPS // couriers, "ddqn-fleet": FLEET_STEPS // couriers}
    return {
        "name": f"main/{size}/{couriers}/{load}",
        "env": "GridFleet-v0",
        "settings": settings(size, couriers, load),
        "policies": ["rule", "threshold", *({"policy": a, "steps": n} for a, n in steps.items())],
    }


def ablation(size: int, couriers: int, load: str, name: str) -> dict[str, Any]:
    changes, options = ABLATIONS[name]
    experiment = main_experiment(size, couriers, load)
    learner = experiment["policies"][-1] | {"options": options}
    return experiment | {
        "name": f"{name}/{size}/{couriers}/{load}",
        "settings": experiment["settings"] | changes,
        "policies": ["rule", learner],
    }


def study(quick: bool) -> dict[str, Any]:
    sizes = (3, 5) if quick else tuple(TABLE_STEPS)
    cases = itertools.product(sizes, (1, 4) if quick else (1, 2, 4), LOADS)
    ablated = itertools.product((1, 4), LOADS, list(ABLATIONS)[1:])
    experiments = [main_experiment(*case) for case in cases]
    experiments += [ablation(sizes[-1], *case) for case in ablated]
    return {"seeds": [0] if quick else [0, 1, 2, 3, 4], "episodes": 500, "experiment": experiments}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two sizes and one seed, into runs/")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    folder = Path("runs", "paper-quick" if arguments.quick else "paper")
    sweep(study(arguments.quick), folder, workers=arguments.workers)
    write_results(folder, folder / "results" if arguments.quick else Path("results", "paper"))
