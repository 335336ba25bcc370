"""The DuckDB connection through which tables are read and written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from host.errors import InputError
from host.formats.output import scratch_folder

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@contextmanager
def database() -> Iterator[tuple["DuckDBPyConnection", Path]]:
    """An empty database, and a private folder into which it spills what memory should not hold."""
    import duckdb

    with scratch_folder() as folder:
        settings = {
            "temp_directory": str(folder),
            "memory_limit": "250MB",
            "threads": min(4, os.cpu_count() or 1),  # each needs its share of the memory
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=settings) as connection:  # type: ignore[arg-type]
            connection.execute("set enable_progress_bar = false")
            try:
                yield connection, folder
            except RuntimeError as error:
                # DuckDB's stand-in for whatever a signal's handler raised during a query.
                if str(error) == "Query interrupted":
                    connection.interrupt()
                    raise KeyboardInterrupt from None
                raise


def spelt(path: Path) -> str:
    """A path as DuckDB takes it: in UTF-8, whatever the locale."""
    try:
        return os.fsencode(path.resolve()).decode()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: the path is not UTF-8, so rename it") from error


def quoted(name: str) -> str:
    """A column's name in SQL."""
    return '"' + name.replace('"', '""') + '"'
