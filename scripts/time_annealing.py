"""Time `annealing` on a synthetic lunch rush, and on fleets. Compiling is left out."""

import time

import numpy as np

from couriergym.baselines.annealing import Annealing
from couriergym.envs.tasks import Task, make_task
from couriergym.experiments.evaluation import evaluate
from couriergym.world.day import HOUR, MINUTE, Couriers, Day, Orders, Restaurants, Terms

ORDERS, SITES = 10_257, 10


def lunch(fleet: int, service_minutes: int) -> Task:
    """Three hours of orders between ten restaurants and ten buildings in a 6 km square."""
    rng, service = np.random.default_rng(1), service_minutes * MINUTE
    kitchens, buildings = rng.uniform(0, 6_000, (2, SITES, 2))
    placed = np.sort(rng.triangular(0, HOUR, 3 * HOUR, ORDERS)).round()
    kitchen, building = rng.integers(0, SITES, (2, ORDERS))
    tips = (rng.random(ORDERS) < 0.4) * rng.gamma(3, 3, ORDERS)
    times = placed, placed + 5 * MINUTE, placed + 40 * MINUTE
    orders = Orders(np.arange(ORDERS, dtype=object), kitchen, buildings[building], *times, tips)
    starts = buildings[rng.integers(0, SITES, fleet)]
    shifts = Couriers(
        np.arange(fleet, dtype=object), starts, np.zeros(fleet), np.full(fleet, 5 * HOUR)
    )
    terms = Terms(258, pick_up_service=service, drop_off_service=service)
    day = Day("lunch", terms, Restaurants(np.arange(SITES, dtype=object), kitchens), orders, shifts)
    return make_task("Dispatch-v0", scenario=day)


def report(label: str, task: Task, episodes: int = 1) -> None:
    start = time.process_time()
    scores = evaluate(Annealing(), task, episodes)
    seconds, lost = time.process_time() - start, scores["lost_orders"].sum()
    print(f"{label}: {seconds:.2f} s of CPU, {lost / (lost + scores['deliveries'].sum()):.1%} lost")


if __name__ == "__main__":
    for env in "Dispatch-v0", "GridFleet-v0":
        evaluate(Annealing(), make_task(env), 1)
    for fleet, service in (1_200, 1), (600, 1), (1_200, 4), (600, 4), (300, 4):
        report(f"lunch, {fleet:,} couriers, {service} min a stop", lunch(fleet, service))
    for fleet, episodes in (4, 1_000), (64, 10), (1_000, 1):
        task = make_task("GridFleet-v0", num_couriers=fleet, order_rate=fleet / 8)
        report(f"GridFleet-v0, {fleet:,} couriers, {episodes:,} episode(s)", task, episodes)
