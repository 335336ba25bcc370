"""Columns of arrays, written as CSV, TSV, Parquet or GeoJSON."""

import glob
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from host.errors import InputError
from host.formats.output import replacing
from host.formats.staging import database, quoted, spelt
from host.formats.text import guard
from host.recording import LABEL_COLUMNS, Coded

if TYPE_CHECKING:
    import pandas
    from duckdb import DuckDBPyConnection

Columns = dict[str, NDArray[Any] | Coded]

ROWS_AT_ONCE = 250_000
NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".gpx", ".nmea", ".mcap", ".db3", ".rcg", ".kml", ".json")


def as_frame(columns: Columns) -> "pandas.DataFrame":
    import pandas

    def values(column: NDArray[Any] | Coded) -> NDArray[Any]:
        if isinstance(column, Coded):
            return column.text()
        return np.strings.decode(column) if column.dtype.kind == "S" else column

    return pandas.DataFrame({name: values(column) for name, column in columns.items()})


def is_geojson(path: Path) -> bool:
    return path.suffix.lower() == ".geojson"


def check_table(path: Path, on_earth: bool) -> None:
    """Refuse a name whose ending promises a format that cannot be written."""
    if path.suffix.lower() in NOT_WRITTEN:
        raise InputError(f"cannot write {path}: end its name in .csv, .tsv, .parquet or .geojson")
    if is_geojson(path) and not on_earth:
        raise InputError(
            f"cannot write {path}: GeoJSON needs positions in degrees. "
            "For a recording in metres, say where x = y = 0 lies with --origin LAT,LON"
        )


def write_table(blocks: Iterable[Columns], path: Path, order: Sequence[str] = ()) -> None:
    """One or more blocks of rows. A column that a block lacks is empty there.

    `order` lists the columns that there may be, if they differ between blocks.
    """
    import duckdb

    blocks = iter(blocks)
    first = next(blocks)
    check_table(path, on_earth="lat" in first)
    is_text = path.suffix.lower() not in (".parquet", ".geojson")
    with replacing(path) as temporary, database() as (connection, _):
        try:
            query, names = _select(connection, first, is_text), dict.fromkeys(first)
            # Which columns there are is known only at the end, so blocks wait on the disk.
            staged: list[str] = []
            for block in blocks:
                staged.append(_stage(connection, query, temporary, len(staged)))
                query, names = _select(connection, block, is_text), names | dict.fromkeys(block)
            if staged:
                staged.append(_stage(connection, query, temporary, len(staged)))
                connection.execute("set variable staged = ?", [staged])
                query = (
                    "from read_parquet(getvariable('staged'), "
                    "union_by_name = true, hive_partitioning = false)"
                )
            ordered = sorted(names, key=order.index) if order else list(names)
            query = f"select {', '.join(map(quoted, ordered))} from ({query})"
            if is_geojson(path):
                _write_geojson(connection, query, ordered, temporary)
            else:
                options = _text_options(path) if is_text else "format parquet"
                connection.execute(f"copy ({query}) to ? ({options})", [spelt(temporary)])
        except duckdb.IOException as error:
            raise InputError(f"cannot write {path}: {error}") from error


def _stage(connection: "DuckDBPyConnection", query: str, beside: Path, number: int) -> str:
    path = spelt(beside.with_name(f"{number}.block"))
    connection.execute(f"copy ({query}) to ? (format parquet)", [path])
    return glob.escape(path)


def _text_options(path: Path) -> str:
    name = path.name.lower()
    delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    compression = "gzip" if name.endswith(".gz") else "none"
    return f"format csv, header, delimiter '{delimiter}', compression '{compression}'"


def _select(connection: "DuckDBPyConnection", columns: Columns, guarded: bool) -> str:
    """A query for the columns. DuckDB reads the arrays in place, and looks names up itself."""
    arrays, outputs, tables = {}, [], ["arrays"]
    for number, (name, column) in enumerate(columns.items()):
        key = cell = f"c{number}"
        if isinstance(column, Coded):
            arrays[key] = column.codes
            names = [_guarded(name, text) if guarded else text for text in column.names]
            connection.execute(f"set variable {key} = ?::varchar[]", [["", *names]])
            cell = f"nullif(getvariable('{key}')[{key} + 2], '')"
        elif column.dtype.kind == "S":
            tables.append(_stage_text(connection, key, column))
        else:
            arrays[key] = column
        outputs.append(f"{cell} as {quoted(name)}")
    connection.register("arrays", {key: np.ascontiguousarray(a) for key, a in arrays.items()})
    return f"select {', '.join(outputs)} from {' positional join '.join(tables)}"


def _guarded(column: str, text: str) -> str:
    """A squad or a label called NA would read back as R's mark for an empty cell."""
    return "'NA" if text == "NA" and column in ("squad", *LABEL_COLUMNS) else guard(text)


def _stage_text(connection: "DuckDBPyConnection", key: str, texts: NDArray[Any]) -> str:
    """DuckDB cannot read fixed-width bytes, so each block goes over as one long text."""
    connection.execute(f"create or replace table texts_{key} ({key} varchar)")
    for start in range(0, len(texts), ROWS_AT_ONCE):
        block = b"\n".join(texts[start : start + ROWS_AT_ONCE].tolist()).decode()
        connection.execute(f"insert into texts_{key} select unnest(split(?, chr(10)))", [block])
    return f"texts_{key}"


def _write_geojson(
    connection: "DuckDBPyConnection", query: str, names: list[str], path: Path
) -> None:
    """A point for each row."""
    properties = ", ".join(f"{quoted(n)}: {quoted(n)}" for n in names if n not in ("lat", "lon"))
    features = connection.execute(
        f"""select to_json({{type: 'Feature', geometry: {{type: 'Point', coordinates: [lon, lat]}},
            properties: {{{properties}}}}}) from ({query})"""
    )
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        separator = "\n"
        while block := features.fetchmany(ROWS_AT_ONCE):
            file.write(separator + ",\n".join(feature for (feature,) in block))
            separator = ",\n"
        file.write("\n]}\n")
