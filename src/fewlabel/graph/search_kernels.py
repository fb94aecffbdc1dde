"""Compiled loops of the cell search. Numba's cache needs all that they call in this file."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros

from fewlabel.jit import intrinsic, kernel

Array = np.ndarray

_LANES = 32
_VISITORS = 128  # per BLAS product, so that its result stays in cache


@intrinsic
def _below(typing_context: Any, scores: Any, start: Any, limit: Any) -> Any:
    """One bit for each of the 32 scores from `start` on that is under `limit`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.FloatType(), _LANES)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        first = builder.insert_element(vector(ir.Undefined), arguments[2], ir.IntType(32)(0))
        limits = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _LANES)(None))
        under = builder.fcmp_ordered("<", builder.load(address, align=4), limits)
        return builder.zext(builder.bitcast(under, ir.IntType(_LANES)), ir.IntType(64))

    return types.int64(scores, types.intp, types.float32), generate


@kernel
def visit(
    points: Array,
    starts: Array,
    centres: Array,
    queries: Array,
    selves: Array,
    visitors: Array,
    bounds: Array,
    squared: Array,
    nearest: Array,
) -> None:
    """Let queries `visitors[bounds[c]:bounds[c + 1]]` meet the points of each cell c.

    Updates each query's sorted lists `squared` and `nearest`. Query q never takes `selves[q]`.
    Both sides are centred on the cell, which keeps float32 accurate in tight clusters.
    """
    width, k = points.shape[1], squared.shape[1]
    for cell in range(len(bounds) - 1):
        if bounds[cell] == bounds[cell + 1]:
            continue
        first, size = starts[cell], starts[cell + 1] - starts[cell]
        members = np.empty((size, width + 1), np.float32)
        for member in range(size):
            norm = np.float32(0)
            for axis in range(width):
                offset = points[first + member, axis] - centres[cell, axis]
                members[member, axis] = np.float32(-2) * offset
                norm += offset * offset
            members[member, width] = norm
        block = np.empty((_VISITORS, width + 1), np.float32)
        norms = np.empty(_VISITORS, np.float32)
        scores = np.empty(_VISITORS * size + _LANES, np.float32)
        for begin in range(bounds[cell], bounds[cell + 1], _VISITORS):
            count = min(_VISITORS, bounds[cell + 1] - begin)
            for row in range(count):
                query, norm = np.uint32(visitors[begin + row]), np.float32(0)
                for axis in range(width):
                    offset = queries[query, axis] - centres[cell, axis]
                    block[row, axis] = offset
                    norm += offset * offset
                block[row, width], norms[row] = 1, norm
            np.dot(block[:count], members.T, scores[: count * size].reshape(count, size))
            for row in range(count):
                query, norm = np.uint32(visitors[begin + row]), norms[row]
                limit = squared[query, k - 1] - norm
                for lane in range(0, size, _LANES):
                    hits = _below(scores, row * size + lane, limit)
                    while hits:
                        member = lane + trailing_zeros(hits)
                        hits &= hits - 1
                        score = scores[np.uint64(row * size + member)]
                        if score >= limit or member >= size or first + member == selves[query]:
                            continue
                        score += norm
                        slot = np.uint64(k - 1)
                        while slot > 0 and squared[query, slot - np.uint64(1)] > score:
                            squared[query, slot] = squared[query, slot - np.uint64(1)]
                            nearest[query, slot] = nearest[query, slot - np.uint64(1)]
                            slot -= np.uint64(1)
                        squared[query, slot], nearest[query, slot] = score, first + member
                        limit = squared[query, k - 1] - norm


@kernel
def choose_probes(gaps: Array, cells: Array, limits: Array, probes: Array) -> None:
    """List for each row the `cells` whose gap is under its limit; the nearest, if too many are."""
    room = probes.shape[1]
    kept = np.empty(room, np.float32)
    for row in range(len(gaps)):
        count, limit = 0, limits[row]
        for column in range(len(cells)):
            gap = gaps[row, column]
            if gap < limit:
                slot = min(count, room - 1)
                while slot > 0 and kept[slot - 1] > gap:
                    kept[slot], probes[row, slot] = kept[slot - 1], probes[row, slot - 1]
                    slot -= 1
                kept[slot], probes[row, slot] = gap, cells[column]
                count += 1
                if count >= room:
                    limit = kept[room - 1]


@kernel
def group_by_cell(probes: Array, visitors: Array, bounds: Array) -> None:
    """Counting sort of the queries by the cells that they probe. -1 ends a query's list.

    `bounds` comes in as zeros, two more than there are cells.
    """
    for filling in range(2):
        for query in range(len(probes)):
            for column in range(probes.shape[1]):
                cell = probes[query, column]
                if cell < 0:
                    break
                if filling:
                    visitors[bounds[cell + 1]] = query
                bounds[cell + 2 - filling] += 1
        if not filling:
            for cell in range(2, len(bounds)):
                bounds[cell] += bounds[cell - 1]


@kernel
def measure(points: Array, queries: Array, squared: Array, nearest: Array) -> None:
    """Replace the distances found through dot products by exact ones, and restore their order."""
    for query in range(len(queries)):
        for column in range(nearest.shape[1]):
            point, total = nearest[query, column], np.float32(0)
            for axis in range(points.shape[1]):
                offset = queries[query, axis] - points[np.uint32(max(point, 0)), axis]
                total += offset * offset
            slot = column
            while slot > 0 and squared[query, slot - 1] > total:
                squared[query, slot] = squared[query, slot - 1]
                nearest[query, slot] = nearest[query, slot - 1]
                slot -= 1
            squared[query, slot], nearest[query, slot] = total, point
