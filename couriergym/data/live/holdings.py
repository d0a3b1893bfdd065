"""Who has which order in a live state, and in what sequence."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from couriergym.data.live.columns import UNTOLD
from couriergym.data.live.past import Past
from couriergym.data.tables.numbers import Texts
from couriergym.data.tables.table import NO_NUMBER, Mask, Table
from couriergym.world.city import NONE
from couriergym.world.day import Indices
from couriergym.world.days.records import Stage
from couriergym.world.streets import Floats

_LISTED_ID = re.compile(r""""([^"]*)"|'([^']*)'|([^;|,\[\]\s][^;|,\[\]]*)""")


def open_holders(past: Past) -> Texts:
    """Each open order's courier, or blank."""
    return np.where(past.stage < Stage.DELIVERED, past.log.optional_ids("courier_id"), "")


def read_holders(past: Past, at_work: Texts) -> tuple[Indices, Indices]:
    """Each order's stage, and its courier's row among those at work."""
    log, names, said = past.log, open_holders(past), past.stage
    is_held, rows = names != "", pd.Index(at_work).get_indexer(names)
    column = "order_id" if "order_id" in log else "placed_at"
    is_begun = (said > Stage.WAITING) & (said < Stage.DELIVERED)
    log.refuse(column, is_begun & ~is_held, "is assigned or picked up, but has no courier_id")
    log.refuse("courier_id", is_held & (said == Stage.WAITING), "has an order that is waiting")
    problem = "has an open order, but no row among the couriers whose shifts have begun"
    log.refuse("courier_id", is_held & (rows < 0), problem)
    stage = np.where(said == UNTOLD, np.where(is_held, Stage.ACCEPTED, Stage.WAITING), said)
    return stage, np.where(is_held, rows, NONE)


def read_under_way(
    past: Past, stage: Indices, holder: Indices, stop: Indices, arrived_for: Indices
) -> Mask:
    """The orders at the one stop that each courier has set off for. `stop` is their restaurant."""
    stop = np.where(stage == Stage.ON_BOARD, -2 - np.arange(len(stage)), stop)
    told = pd.DataFrame({"holder": holder, "stop": stop})[past.is_under_way].drop_duplicates()
    is_second = np.zeros(len(stage), bool)
    is_second[told.index[told["holder"].duplicated()]] = True
    past.log.refuse("status", is_second, "sends its courier to a second stop at once")
    is_there = np.append(arrived_for != NONE, False)[holder] & ~np.isin(holder, told["holder"])
    is_there &= stop == np.append(stop, NONE)[np.append(arrived_for, NONE)[holder]]
    return past.is_under_way | is_there


def read_sequence(log: Table, stage: Indices, holder: Indices) -> tuple[Floats, Floats]:
    """The ranks of pick-ups and drop-offs. An order with only one has its other stop beside it."""
    is_held, is_ahead = holder != NONE, (holder != NONE) & (stage != Stage.ON_BOARD)
    pick_up = np.where(is_ahead, log.optional("pick_up_stop", 0, np.inf), np.nan)
    drop_off = np.where(is_held, log.optional("drop_off_stop", 0, np.inf), np.nan)
    log.refuse("drop_off_stop", drop_off <= pick_up, "is not after the order's pick-up")
    ranks = pd.DataFrame({"holder": np.tile(holder, 2), "rank": np.append(pick_up, drop_off)})
    again = (ranks.duplicated() & ranks["rank"].notna()).to_numpy()[len(holder) :]
    log.refuse("drop_off_stop", again, "is the number of another stop of the same courier")
    return (
        np.where(np.isnan(pick_up), np.nextafter(drop_off, -np.inf), pick_up),
        np.where(np.isnan(drop_off), np.nextafter(pick_up, np.inf), drop_off),
    )


def read_declines(log: Table, holder: Indices, at_work: Texts) -> NDArray[np.object_]:
    """For each order, the rows of the couriers that its cell lists."""
    rows, cells = {name: row for row, name in enumerate(at_work)}, log.optional_ids("declined_by")
    declined, is_own = np.empty(len(log), object), np.zeros(len(log), bool)
    declined.fill(())
    for order in np.flatnonzero(cells != ""):
        listed = ["".join(found).strip() for found in _LISTED_ID.findall(cells[order])]
        names = [cells[order]] if cells[order] in rows else listed
        names = [name for name in names if name in rows or name.lower() not in NO_NUMBER]
        declined[order] = tuple(rows.get(name, NONE) for name in names)
        is_own[order] = holder[order] != NONE and holder[order] in declined[order]
    log.refuse("declined_by", is_own, "lists the courier who has the order")
    return declined
