"""Recognising a recorded day by when its orders came."""

import numpy as np

from couriergym.data.grubhub import read_instance
from couriergym.world.day_identity import day_identity, group_days, is_identity, share_orders


def rush_hours(seed, orders=800):
    random = np.random.default_rng(seed)
    return random.normal(random.choice([12.5, 19], orders), 1).clip(9, 23) * 3600


def test_a_day_is_known_in_a_sample_of_its_orders_and_in_a_longer_log():
    day, other = rush_hours(0), rush_hours(1)
    week = np.concatenate([rush_hours(seed) + 86_400 * (20_000 - seed) for seed in range(7)])
    versions = [day_identity(each) for each in (day[::-1] + 109 * 60, day[:300], week, other, [])]
    assert all(map(is_identity, versions))
    assert share_orders([day_identity(day)], versions).tolist() == [[1, 1, 1, 0, 0]]
    assert share_orders([], versions).shape == (0, 5)


def test_days_with_the_same_rush_hours_and_scheduled_orders_are_told_apart():
    scheduled = np.arange(11, 21, 0.25).repeat(5) * 3600
    days = [np.append(rush_hours(seed), scheduled) for seed in range(100)]
    days += [rush_hours(seed, 20_000) // 900 * 900 for seed in range(100, 110)]
    assert group_days([day_identity(day) for day in days]).tolist() == list(range(110))


def test_a_tiny_day_is_known_whole():
    days = [[0, 60, 500], [0, 60, 900], [0, 60, 500]]
    assert group_days([day_identity(day) for day in days]).tolist() == [0, 1, 0]


def test_every_variant_of_a_grubhub_day_is_that_day(shared_data):
    instances = shared_data / "grubhub-mdrp" / "instances"
    for pattern in "*t75s2p125", "?[or]50t100s1p100":  # the halves also know each other
        folders = sorted(instances.glob(pattern))
        days = [day_identity(read_instance(folder).orders.placed_at) for folder in folders]
        assert group_days(days).tolist() == [int(folder.name[0]) for folder in folders]
