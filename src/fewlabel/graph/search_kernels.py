"""Compiled loops of the cell search. Numba's cache needs all that they call in this file."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fewlabel.jit import inline, intrinsic, kernel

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


@intrinsic
def _count_bits(typing_context: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def _lowest_bit(typing_context: Any, bits: Any) -> Any:
    is_never_zero = ir.IntType(1)(1)
    return bits(bits), lambda context, builder, _, values: builder.cttz(values[0], is_never_zero)


@inline
def _first_limit(scores: Array, start: int, size: int, k: int, minima: Array) -> float:
    """A value that more than `k` scores are under. It spares an empty list most insertions."""
    for lane in range(_LANES):
        minima[lane] = scores[np.uint64(start + lane)]
    for block in range(start + _LANES, start + size - _LANES + 1, _LANES):
        for lane in range(_LANES):
            score = scores[np.uint64(block + lane)]
            minima[lane] = score if score < minima[lane] else minima[lane]
    limit = np.float32(np.inf)
    for lane in range(_LANES):
        is_enough = _count_bits(_below(minima, 0, minima[lane])) > k
        limit = minima[lane] if is_enough & (minima[lane] < limit) else limit
    return float(limit)


@inline
def _insert(
    squared: Array, nearest: Array, query: int, last: int, score: float, point: int
) -> None:
    """Put `point` into a query's sorted lists, in place of the entry at `last`."""
    row, slot, one = np.uint64(query), np.uint64(last), np.uint64(1)
    while slot > 0 and squared[row, slot - one] > score:
        squared[row, slot], nearest[row, slot] = squared[row, slot - one], nearest[row, slot - one]
        slot -= one
    squared[row, slot], nearest[row, slot] = score, point


@inline
def _fill_offset(points: Array, point: int, centres: Array, cell: int, out: Array, row: int) -> Any:
    """Write a point's offset from a centre, and then a 1. Returns the offset's squared length."""
    norm = np.float32(0)
    for axis in range(points.shape[1]):
        offset = points[np.uint64(point), axis] - centres[np.uint64(cell), axis]
        out[np.uint64(row), axis] = offset
        norm += offset * offset
    out[row, points.shape[1]] = 1
    return norm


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
    width, k, minima = points.shape[1], squared.shape[1], np.empty(_LANES, np.float32)
    for cell in range(len(bounds) - 1):
        if bounds[cell] == bounds[cell + 1]:
            continue
        first, size = starts[cell], starts[cell + 1] - starts[cell]
        members = np.empty((size, width + 1), np.float32)
        for member in range(size):
            norm = _fill_offset(points, first + member, centres, cell, members, member)
            for axis in range(width):
                members[member, axis] *= np.float32(-2)
            members[member, width] = norm
        block = np.empty((_VISITORS, width + 1), np.float32)
        norms = np.empty(_VISITORS, np.float32)
        scores = np.empty(_VISITORS * size + _LANES, np.float32)
        for begin in range(bounds[cell], bounds[cell + 1], _VISITORS):
            count = min(_VISITORS, bounds[cell + 1] - begin)
            for row in range(count):
                query = np.int64(visitors[begin + row])
                norms[row] = _fill_offset(queries, query, centres, cell, block, row)
            np.dot(block[:count], members.T, scores[: count * size].reshape(count, size))
            for row in range(count):
                query, norm = np.int64(visitors[begin + row]), norms[row]
                limit = squared[query, k - 1] - norm
                if limit == np.inf and size >= _LANES:
                    limit = np.float32(_first_limit(scores, row * size, size, k, minima))
                for lane in range(0, size, _LANES):
                    hits = _below(scores, row * size + lane, limit)
                    while hits:
                        member = lane + _lowest_bit(hits)
                        hits &= hits - 1
                        score = scores[np.uint64(row * size + member)]
                        if score >= limit or member >= size or first + member == selves[query]:
                            continue
                        _insert(squared, nearest, query, k - 1, score + norm, first + member)
                        limit = min(limit, squared[query, k - 1] - norm)


@kernel
def choose_probes(
    queries: Array, homes: Array, centres: Array, nearby: Array, limits: Array, probes: Array
) -> None:
    """List for each query the cells whose border with its home is nearer than its limit.

    The border is the plane halfway between two centres. If too many qualify, the nearest are kept.
    """
    width, room, n_nearby = queries.shape[1], probes.shape[1], nearby.shape[1]
    planes, block = (
        np.empty((n_nearby, width + 1), np.float32),
        np.empty((_VISITORS, width + 1), np.float32),
    )
    gaps, kept = (
        np.empty(_VISITORS * n_nearby + _LANES, np.float32),
        np.empty((1, room), np.float32),
    )
    begin = 0
    while begin < len(queries):
        home, count = np.int64(homes[begin]), np.int64(0)
        if begin == 0 or home != homes[begin - 1]:
            _fill_planes(centres, home, nearby[home], planes)
        while count < _VISITORS and begin + count < len(queries) and homes[begin + count] == home:
            _fill_offset(queries, begin + count, centres, home, block, count)
            count += 1
        np.dot(block[:count], planes.T, gaps[: count * n_nearby].reshape(count, n_nearby))
        for row in range(count):
            own, n_kept, limit = probes[begin + row : begin + row + 1], 0, limits[begin + row]
            for lane in range(0, n_nearby, _LANES):
                hits = _below(gaps, row * n_nearby + lane, limit)
                while hits:
                    column = lane + _lowest_bit(hits)
                    hits &= hits - 1
                    gap = gaps[row * n_nearby + column]
                    if gap < limit and column < n_nearby and nearby[home, column] != home:
                        _insert(
                            kept, own, np.int64(0), min(n_kept, room - 1), gap, nearby[home, column]
                        )
                        n_kept += 1
                        limit = kept[0, room - 1] if n_kept >= room else limit
        begin += int(count)


@inline
def _fill_planes(centres: Array, home: int, cells: Array, planes: Array) -> None:
    """Rows whose product with a query's offset and a 1 is its distance to each cell's border."""
    for row in range(len(cells)):
        length = np.sqrt(_fill_offset(centres, cells[row], centres, home, planes, row))
        factor = np.float32(-1) / (length + np.float32(1e-30))
        for axis in range(centres.shape[1]):
            planes[row, axis] *= factor
        planes[row, centres.shape[1]] = length / 2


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
            _insert(squared, nearest, query, column, total, np.int64(point))


@kernel
def return_visits(found: Array, found_squared: Array, squared: Array, nearest: Array) -> None:
    """Offer each point to the neighbours that it `found`, which may have missed its cell."""
    k = nearest.shape[1]
    for point in range(len(found)):
        for column in range(k):
            other, score = found[point, column], found_squared[point, column]
            if other >= 0 and score < squared[other, k - 1]:
                is_known = False
                for slot in range(k):
                    is_known |= nearest[other, slot] == point
                if not is_known:
                    _insert(squared, nearest, np.int64(other), k - 1, score, point)
