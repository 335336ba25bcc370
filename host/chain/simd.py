"""One row of a table, held in SIMD registers inside a kernel.

Numba's own loops leave rows of a few dozen labels scalar. A row that `load` returns supports
`+ - * /` with another row or a float, and the functions below. Their Python bodies say what they
mean; in a kernel, each is a few vector instructions. A kernel is compiled once for each width.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from host.arrays import Floats

Width = tuple[int, ...]


def width(labels: int) -> Width:
    """A number that a kernel knows when it is compiled, since a tuple's length is in its type."""
    return (0,) * labels


def load(table: Floats, row: int, labels: Width) -> Floats:
    """A row of a contiguous array, whatever its shape, taken as rows of that width."""
    return np.array(table.reshape(-1, len(labels))[row])


def filled(value: float, labels: Width) -> Floats:
    return np.full(len(labels), value)


def store(table: Floats, row: int, values: Floats) -> None:
    table.reshape(-1, len(values))[row] = values


def larger(one: Floats, other: Floats | float) -> Floats:
    return np.where(one > other, one, other)


def above(values: Floats, floor: float) -> Floats:
    return np.where(values > floor, values, 0.0)


def exceeds(one: Floats, other: Floats) -> Floats:
    return np.where(one > other, 1.0, 0.0)


def total(values: Floats) -> float:
    return float(values.sum())


def peak(values: Floats) -> float:
    return float(values.max())


class _Row(types.Type):
    def __init__(self, count: int) -> None:
        self.sizes = [4] * (count // 4) + [size for size in (2, 1) if count & size]
        self.parts = [ir.VectorType(ir.DoubleType(), size) for size in self.sizes]
        super().__init__(f"Row({count})")


@register_model(_Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: _Row) -> None:
        super().__init__(manager, row, ir.LiteralStructType(row.parts))  # type: ignore[no-untyped-call]


def _is_table(table: Any) -> bool:
    return isinstance(table, types.Array) and (table.dtype, table.layout) == (types.float64, "C")


def _addresses(context: Any, builder: Any, kinds: Any, arguments: Any, row: _Row) -> Any:
    table, kind = arguments[0], kinds[0]
    index = context.cast(builder, arguments[1], kinds[1], types.intp)  # a narrow one would overflow
    data = context.make_array(kind)(context, builder, table).data
    first = builder.gep(data, [builder.mul(index, index.type(sum(row.sizes)))])
    for place, part in enumerate(row.parts):
        address = builder.gep(first, [index.type(sum(row.sizes[:place]))])
        yield builder.bitcast(address, part.as_pointer())


def _split(builder: Any, kind: Any, value: Any, row: _Row) -> list[Any]:
    """The vectors of a row, or of a float spread over one."""
    if kind == row:
        return [builder.extract_value(value, place) for place in range(len(row.parts))]
    lane = ir.IntType(32)
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, lane(0))
    return [builder.shuffle_vector(single, single, ir.VectorType(lane, n)(None)) for n in row.sizes]


def _join(builder: Any, parts: list[Any]) -> Any:
    joined = ir.LiteralStructType([part.type for part in parts])(None)
    for place, part in enumerate(parts):
        joined = builder.insert_value(joined, part, place)
    return joined


type_callable(load)(
    lambda _: lambda table, row, labels: _Row(len(labels)) if _is_table(table) else None
)
type_callable(store)(lambda _: lambda table, row, values: types.none if _is_table(table) else None)
type_callable(filled)(lambda _: lambda value, labels: _Row(len(labels)))


@lower_builtin(filled, types.float64, types.BaseTuple)  # type: ignore[untyped-decorator]
def _filled(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _join(builder, _split(builder, types.float64, arguments[0], signature.return_type))


@lower_builtin(load, types.Array, types.Integer, types.BaseTuple)  # type: ignore[untyped-decorator]
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    places = _addresses(context, builder, signature.args, arguments, signature.return_type)
    return _join(builder, [builder.load(address, align=8) for address in places])


@lower_builtin(store, types.Array, types.Integer, _Row)  # type: ignore[untyped-decorator]
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    row = signature.args[2]
    places = _addresses(context, builder, signature.args, arguments, row)
    for address, part in zip(places, _split(builder, row, arguments[2], row), strict=True):
        builder.store(part, address, align=8)
    return context.get_dummy_value()


Emitter = Callable[[Any, Any, Any], Any]  # a builder and two operands, to their result


def _lanewise(function: Callable[..., Any], emit: Emitter) -> None:
    def result(one: Any, other: Any) -> Any:
        return one if isinstance(one, _Row) and other in (one, types.float64) else None

    def lower(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = signature.return_type
        sides = (
            _split(builder, *side, row) for side in zip(signature.args, arguments, strict=True)
        )
        return _join(builder, [emit(builder, *pair) for pair in zip(*sides, strict=True)])

    type_callable(function)(lambda _: result)
    lower_builtin(function, _Row, types.Any)(lower)


def _across(function: Callable[..., Any], emit: Emitter) -> None:
    def lower(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def tree(values: list[Any]) -> Any:
            half = len(values) // 2
            return emit(builder, tree(values[:half]), tree(values[half:])) if half else values[0]

        row = signature.args[0]
        parts, whole = _split(builder, row, arguments[0], row), row.sizes.count(4)
        parts = [tree(parts[:whole]), *parts[whole:]] if whole else parts
        lanes = [(part, ir.IntType(32)(lane)) for part in parts for lane in range(part.type.count)]
        return tree([builder.extract_element(*lane) for lane in lanes])

    type_callable(function)(lambda _: lambda values: types.float64)
    lower_builtin(function, _Row)(lower)


def _instruction(name: str) -> Emitter:
    return lambda builder, one, other: getattr(builder, name)(one, other, flags=["contract"])


def _maximum(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), one, other)


def _above(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), one, one.type(None))


def _exceeds(builder: Any, one: Any, other: Any) -> Any:
    return builder.uitofp(builder.fcmp_ordered(">", one, other), one.type)


_lanewise(exceeds, _exceeds)
_lanewise(operator.add, _instruction("fadd"))
_lanewise(operator.sub, _instruction("fsub"))
_lanewise(operator.mul, _instruction("fmul"))
_lanewise(operator.truediv, _instruction("fdiv"))
_lanewise(larger, _maximum)
_lanewise(above, _above)
_across(total, _instruction("fadd"))
_across(peak, _maximum)
