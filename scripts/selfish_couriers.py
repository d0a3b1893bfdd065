"""Three questions about couriers who choose. Writes a table for each to results/day_fleet/.

1. What happens to earnings and customers as all couriers turn selfish?
2. What does a team-trained fleet gain under `nearest`?
3. How much does a dispatcher recover by training against selfish couriers?

Everything learns on Grubhub base days 0 to 3, and is scored on the whole versions of days 4 and 5.
The selfish couriers are seed 0 of learned_couriers.py, so run that first.
"""

import argparse
from pathlib import Path

import numpy as np
from learned_couriers import trained

import couriergym
from couriergym.baselines.courier.day_threshold import DayThreshold, tune
from couriergym.data.files import write_csv
from couriergym.experiments.evaluation.evaluator import evaluate
from couriergym.experiments.evaluation.policies import as_policy

SEEN, UNSEEN, EPISODES, SEEDS = "[0-3]*", "[45]o100t100*", 8, range(3)
SHARES, TEAM_STEPS, DISPATCH_STEPS = (0.1, 0.25, 0.5, 1.0), 300_000, 60_000
CUSTOMERS = "penalised_click_to_door", "lost_orders"
COURIERS = "earnings_per_hour", "earnings_spread", "acceptance_rate", "km_ridden"


def task_on(days: str, env_id: str = "DayFleet-v0", **settings):
    return couriergym.make_task(env_id, scenario=arguments.instances / days, **settings)


def means(policy, task, names, episodes: int = EPISODES):
    scores = evaluate(policy, task, episodes)
    return {name: round(float(np.mean(scores[name])), 3) for name in names}


def turning_selfish():
    """The same couriers are scored under `rule`, since a tenth of a fleet is a small sample."""
    for share in SHARES:
        task, episodes = task_on(UNSEEN, agent_share=share), EPISODES * (1 + (share < 0.5))
        for name, policy in ("rule", "rule"), ("selfish", selfish):
            scores = means(as_policy(policy), task, COURIERS + CUSTOMERS, episodes)
            yield {"agent_share": share, "couriers": name} | scores


def team_under_nearest():
    settings = {"dispatcher": "nearest", "team_reward": True}
    seen, team = task_on(SEEN, **settings), task_on(UNSEEN, **settings)
    own_seen = task_on(SEEN, dispatcher="nearest")
    policies = {"rule": as_policy("rule"), "threshold": DayThreshold(tune(seen, days=96))}
    policies["selfish"], _ = trained(own_seen, runs / "selfish-nearest", TEAM_STEPS)
    for seed in SEEDS:
        policies[f"team, seed {seed}"], _ = trained(seen, runs / f"team-{seed}", TEAM_STEPS, seed)
    for name, policy in policies.items():
        yield {"couriers": name} | means(policy, team, ("return", *CUSTOMERS, *COURIERS))


def dispatchers():
    couriers = {"obedient": {}, "selfish": {"courier_policy": selfish}}
    policies = {name: as_policy(name) for name in ("nearest", "matching")}
    for kind, settings in couriers.items():
        task = task_on(SEEN, "Dispatch-v0", **settings)
        for seed in SEEDS:
            policies[f"ddqn trained with {kind} couriers, seed {seed}"], _ = trained(
                task, runs / f"dispatcher-{kind}-{seed}", DISPATCH_STEPS, seed, "ddqn"
            )
    tasks = {kind: task_on(UNSEEN, "Dispatch-v0", **each) for kind, each in couriers.items()}
    for name, policy in policies.items():
        yield {"dispatcher": name} | {
            f"{score}_{kind}": value
            for kind, task in tasks.items()
            for score, value in means(policy, task, CUSTOMERS).items()
        }


if __name__ == "__main__":
    questions = {each.__name__: each for each in (turning_selfish, team_under_nearest, dispatchers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path, help="the folder of the 144 instances")
    parser.add_argument("--runs", type=Path, default=Path("runs", "couriers"))
    parser.add_argument("--only", choices=questions)
    arguments = parser.parse_args()
    runs = arguments.runs
    selfish = runs / "selfish-0"
    for question in [arguments.only] if arguments.only else questions:
        rows = []
        for row in questions[question]():
            rows.append(row)
            print(row, flush=True)
        write_csv(Path("results", "day_fleet", f"{question}.csv"), rows)
