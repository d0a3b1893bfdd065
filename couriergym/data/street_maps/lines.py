"""The lines that streets are drawn with, from WKT or WKB."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from couriergym.data.street_maps.networks import Ints, Shapes
from couriergym.data.street_maps.records import AttributeTable
from couriergym.errors import InputError
from couriergym.world.streets import FARTHEST_METRES, Floats

_WKT_LINE = r"(?i)^\s*(SRID=\d+;)?(MULTI)?LINESTRING[ ZM]*\("
_WKB_LINE, _WKB_LINES = 2, 5


class Lines(NamedTuple):
    points: Floats  # line after line
    counts: Ints  # of each line's points
    rows: Ints  # the row that each line draws, ascending; a row may have several, or none

    def joined(self) -> Lines:
        """With one line for each row that has any."""
        firsts = np.flatnonzero(np.diff(self.rows, prepend=-1))
        return Lines(self.points, np.add.reduceat(self.counts, firsts), self.rows[firsts])

    def ends(self) -> Floats:
        """[lines, 2, 2]: the first point and the last."""
        last = np.cumsum(self.counts) - 1
        return self.points[np.column_stack([last - self.counts + 1, last])]

    def lie_at(self, nodes: Floats) -> bool:
        """Whether nine lines in ten end at their two `nodes`, give or take half a usual line."""
        tips = self.ends() @ np.array([1, 1j])
        at = nodes @ np.array([1, 1j])
        gaps = np.minimum(*(np.abs(tips - pair).max(axis=1) for pair in (at, at[:, ::-1])))
        return bool((gaps <= np.median(np.abs(tips[:, 0] - tips[:, 1])) / 2).mean() >= 0.9)


def read_lines(table: AttributeTable) -> Lines | None:
    """Those of the `geometry` column: WKT or shapely objects, or WKB as bytes or in hex."""
    if "geometry" not in table:
        return None
    cells = table.cells["geometry"]
    first = next((cell for cell in cells if isinstance(cell, str | bytes) and cell), "")
    if isinstance(first, str) and not re.fullmatch("0[01][0-9A-Fa-f]{16,}", first):
        return _lines_from_wkt(table)
    try:
        wkbs = [bytes.fromhex(cell) if isinstance(cell, str) else cell for cell in cells]
        lines, is_line = lines_from_wkb(wkb if isinstance(wkb, bytes) else None for wkb in wkbs)
    except (ValueError, IndexError, struct.error, RecursionError) as error:
        raise InputError(f"{table.path}: its geometry cannot be read as WKB: {error}.") from error
    return lines._replace(rows=np.flatnonzero(is_line)[lines.rows]) if is_line.any() else None


def _lines_from_wkt(table: AttributeTable) -> Lines | None:
    texts = table.texts("geometry")
    is_line = np.asarray(pc.match_substring_regex(texts, _WKT_LINE))
    is_empty = np.asarray(pc.or_(pc.equal(texts, ""), pc.ends_with(texts, "EMPTY")))
    table.refuse("geometry", ~is_line & ~is_empty, "is not a LineString")
    if not is_line.any():
        return None
    if (lines := _parse(texts)) is None or len(lines.joined().rows) != is_line.sum():
        broken = (row for row in np.flatnonzero(is_line) if not _parse(texts.slice(row, 1)))
        table.refuse("geometry", np.arange(len(texts)) == next(broken), "is not a LineString")
    return lines


def _parse(wkts: pa.Array) -> Lines | None:
    pieces = pc.split_pattern(wkts, "(")
    is_list = pc.match_substring(pieces.flatten(), ")")
    lists = pc.split_pattern(pc.ascii_rtrim(pieces.flatten().filter(is_list), "), \r\n"), ",")
    numbers = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lists.flatten()))
    try:
        points = np.column_stack([pc.list_element(numbers, n).cast(pa.float64()) for n in (0, 1)])
    except pa.ArrowInvalid:
        return None
    counts = np.asarray(pc.list_value_length(lists), np.int64)
    if len(counts) == 0 or counts.min() < 2 or not (np.abs(points) < FARTHEST_METRES).all():
        return None
    return Lines(points, counts, np.asarray(pc.list_parent_indices(pieces).filter(is_list)))


def lines_from_wkb(wkbs: Iterable[bytes | None]) -> tuple[Lines, NDArray[np.bool_]]:
    """The lines among geometries, with rows counted among them alone, and which those are."""
    parts = [_wkb_parts(wkb)[0] if wkb else [] for wkb in wkbs]
    drawn = [lines for lines in parts if lines]
    flat = [line for lines in drawn for line in lines]
    rows = np.repeat(np.arange(len(drawn)), np.array(list(map(len, drawn)), np.int64))
    counts = np.array(list(map(len, flat)), np.int64)
    points = np.concatenate([np.zeros((0, 2)), *flat])
    if not (np.abs(points) < FARTHEST_METRES).all():
        raise ValueError("a point has no finite place on Earth")
    return Lines(points, counts, rows), np.array(list(map(bool, parts)), bool)


def _wkb_parts(wkb: bytes, start: int = 0) -> tuple[list[Floats], int]:
    """The lines of the geometry at `start`, without heights or measures, and where it ends."""
    order = "<" if wkb[start] else ">"
    (code,) = struct.unpack_from(f"{order}I", wkb, start + 1)
    # ISO's thousands and PostGIS's high bits both announce Z and M; a third bit, an SRID.
    extras, kind = divmod(code & 0xFFFF, 1000)
    width = 2 + (extras + 1) // 2 + (code >> 30).bit_count()
    start += 5 + 4 * (code >> 29 & 1)
    if kind not in (_WKB_LINE, _WKB_LINES):
        return [], start
    (count,), start = struct.unpack_from(f"{order}I", wkb, start), start + 4
    if kind == _WKB_LINE:
        points = np.frombuffer(wkb, f"{order}f8", width * count, start).reshape(-1, width)
        return [points[:, :2]] * (count > 1), start + points.nbytes
    lines = []
    for _ in range(count):
        part, start = _wkb_parts(wkb, start)
        lines += part
    return lines, start


def segments_of(lines: Lines, decimals: int) -> tuple[Floats, Ints, Ints]:
    """Nodes wherever lines have a point, and each segment's two nodes and row.

    Lines meet only where they share a point, so a bridge does not join the road below it.
    """
    places = lines.points.round(decimals) @ np.array([1, 1j])
    _, firsts, nodes = np.unique(places, return_index=True, return_inverse=True)
    starts = np.delete(np.arange(len(nodes)), np.cumsum(lines.counts) - 1)
    ends = np.column_stack([nodes[starts], nodes[starts + 1]])
    return lines.points[firsts], ends, np.repeat(lines.rows, lines.counts - 1)


def node_positions(
    lines: Lines, nodes: Ints, count: int, turned: NDArray[np.bool_] | None
) -> Floats:
    """Where each line's two `nodes` are, or NaN. Some lines may be drawn backwards.

    Unless `turned` says which, a line lies the way round that the other lines at its nodes support.
    """
    tips, positions = lines.ends(), np.full((count, 2), np.nan)
    positions[nodes] = tips
    if np.array_equal(positions[nodes], tips):
        return positions
    if turned is None:
        place = np.unique(tips @ np.array([1, 1j]), return_inverse=True)[1].reshape(-1, 2)
        claims = nodes * (place.max() + 1) + np.stack([place, place[:, ::-1]])
        _, claim, votes = np.unique(claims, return_inverse=True, return_counts=True)
        support = votes[claim.reshape(claims.shape)].sum(axis=2)
        turned = support[1] > support[0]
    positions[nodes] = np.where(turned[:, None, None], tips[:, ::-1], tips)
    return positions


def edge_shapes(starts: Floats, ends: Floats, lines: Lines) -> Shapes:
    """Points and offsets for all edges: straight, but for those that have a line, which is one."""
    points, counts, drawn = lines
    first = np.cumsum(counts) - counts
    # One line may serve both directions.
    gaps = np.hypot(*(lines.ends() - starts[drawn, None]).T).T
    backwards = np.repeat(gaps[:, 0] > gaps[:, 1], counts)
    step = np.arange(len(points)) - np.repeat(first, counts)
    step = np.where(backwards, np.repeat(counts - 1, counts) - step, step)

    sizes = np.full(len(starts), 2)
    sizes[drawn] = counts
    offsets = np.append(0, np.cumsum(sizes))
    shapes = np.empty((offsets[-1], 2))
    shapes[np.repeat(offsets[drawn], counts) + step] = points
    shapes[offsets[:-1]], shapes[offsets[1:] - 1] = starts, ends
    return shapes, offsets
