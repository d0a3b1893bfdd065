"""The three ways in which an order ends, and what each costs."""

from couriergym.world.compiled import Record, inlined
from couriergym.world.days.queues import expect
from couriergym.world.days.records import Stage
from couriergym.world.days.state import Platform


@inlined
def deliver(platform: Platform, order: Record, when: int, charged_until: int) -> None:
    """No delivery costs more than the maximum click-to-door."""
    tally = platform.tally
    counted_at = min(when, order.placed_at + platform.rules.longest_wait)
    tally.delivered += 1
    tally.delivery_time += when - order.placed_at
    tally.overrun += when - counted_at
    tally.on_time += when <= order.promised_at
    order.stage, order.ended_at = Stage.DELIVERED, when
    _settle(platform, order, counted_at, charged_until)


@inlined
def lose(platform: Platform, order: Record) -> None:
    """However and whenever a waiting order is lost, it costs the same."""
    platform.tally.lost += 1
    platform.clock.num_waiting -= 1
    order.stage, order.ended_at = Stage.LOST, platform.clock.now
    _settle(platform, order, order.placed_at + platform.rules.lost_wait, platform.clock.now)


@inlined
def cancel(platform: Platform, order: Record) -> None:
    """A waiting order that its customer cancels costs what it has waited."""
    now = platform.clock.now
    platform.tally.cancelled += 1
    platform.clock.num_waiting -= 1
    order.stage, order.ended_at = Stage.CANCELLED, now
    _settle(platform, order, min(now, order.placed_at + platform.rules.longest_wait), now)


@inlined
def _settle(platform: Platform, order: Record, counted_at: int, charged_until: int) -> None:
    platform.tally.wait -= order.weight * (charged_until - counted_at)
    platform.tally.num_open -= 1
    platform.clock.open_weight -= order.weight
    expect(platform, order, counted_at)
