"""Tables whose columns have types: Parquet files, and pandas and Polars frames."""

import glob
from typing import TYPE_CHECKING, Any

import duckdb

from host.errors import InputError
from host.formats.reading import Part, Reading, Request
from host.formats.staging import database, quoted, spelt
from host.formats.tables.cells import Cells
from host.formats.tables.fixes import read_fixes
from host.formats.tables.header import parse_header

if TYPE_CHECKING:
    import pandas

FRAME = "the data frame"


def read_parquet(request: Request) -> Part:
    path, reading = request.path, request.reading
    with database() as (connection, _):
        try:
            table = connection.read_parquet(glob.escape(spelt(path)), hive_partitioning=False)
            header = parse_header(str(path), table.columns, reading, request.labels)
            wanted = (
                f"{quoted(table.columns[column.position])} as {role}"
                for role, column in header.columns.items()
            )
            table.project(", ".join(wanted)).create("cells")
        except duckdb.Error as error:
            raise InputError(f"{path} cannot be read as Parquet: {error}") from error
        cells = Cells(str(path), connection, header, lambda row: f"row {row + 1}")
        return read_fixes(cells, reading, request.subject)


def read_frame(frame: Any, reading: Reading, labels: bool) -> Part:
    is_pandas = hasattr(frame, "set_index")
    if not is_pandas and not hasattr(frame, "lazy"):
        raise InputError(f"a recording is a path or a data frame, not {type(frame).__name__}")
    frame = flattened(frame)
    header = parse_header(FRAME, [str(name) for name in frame.columns], reading, labels)
    positions = {role: column.position for role, column in header.columns.items()}
    if is_pandas:
        wanted = frame.iloc[:, list(positions.values())].set_axis(list(positions), axis=1).copy()
    else:
        series = [frame.to_series(position).alias(role) for role, position in positions.items()]
        series = [one.cast(str) if one.is_null().all() else one for one in series]  # has no type
        wanted = frame.select(series).__arrow_c_stream__()  # which needs no pyarrow
    with database() as (connection, _):
        try:
            connection.register("wanted", wanted).execute("create table cells as from wanted")
        except duckdb.Error as error:
            raise InputError(f"{FRAME} cannot be read: {error}") from error
        return read_fixes(
            Cells(FRAME, connection, header, lambda row: f"row {row}"), reading, "subject"
        )


def flattened(frame: Any) -> Any:
    """The frame with all its data in columns: a named index moved there, a lazy query run."""
    if not hasattr(frame, "set_index"):
        return frame.lazy().collect()
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def with_types_of(
    source: "pandas.DataFrame", labels: "pandas.DataFrame", reading: Reading
) -> "pandas.DataFrame":
    import pandas

    source = flattened(source)
    columns = parse_header(FRAME, [str(name) for name in source.columns], reading, False).columns
    types = {role: source.dtypes.iloc[column.position] for role, column in columns.items()}
    if "subject" in types:
        values = source.iloc[:, columns["subject"].position].dropna().unique()
        own = {str(value).removesuffix(".0"): value for value in values} | {
            str(value): value for value in values
        }
        if labels["subject"].isin(own).all():
            labels["subject"] = labels["subject"].map(own).astype(types["subject"])
    if isinstance(types.get("t"), pandas.DatetimeTZDtype):
        labels["t"] = pandas.to_datetime(labels["t"], utc=True, format="ISO8601").astype(types["t"])
    elif "t" in types and types["t"].kind == "m":
        labels["t"] = pandas.to_timedelta(labels["t"], "s").dt.round("us").astype(types["t"])
    elif "t" in types and types["t"].kind == "f":
        labels["t"] = labels["t"].astype(types["t"])
    return labels
