"""From a label for each fix to what analysts ask: groups, pairs, joins, splits and episodes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from host.analysis import company, stays
from host.errors import InputError, need
from host.formats import labels_frame
from host.formats.output import PathLike
from host.formats.reading import Reading
from host.formats.tables.writing import Columns, as_frame, is_geojson, write_table
from host.recording import Labelling

if TYPE_CHECKING:
    import pandas

TABLES: dict[str, Callable[[Labelling], Columns]] = {
    "groups": company.groups,
    "pairs": company.pairs,
    "changes": company.changes,
    "episodes": stays.episodes,
}


@dataclass(frozen=True)
class Analysis:
    """A recognised recording, as data frames, files and a plot. Times are spelt as they came."""

    labelling: Labelling
    like: object = None  # the frame that was read, whose types `labels` then has
    reading: Reading | None = None

    def labels(self, positions: bool = True) -> "pandas.DataFrame":
        """A row for each fix."""
        return labels_frame(self.labelling, self.like, self.reading, positions)

    def groups(self) -> "pandas.DataFrame":
        """A row for each stretch in which a team of two or more kept its members."""
        return as_frame(company.groups(self.labelling))

    def pairs(self) -> "pandas.DataFrame":
        """A row for each pair that was ever together, with seconds `together` and `both_seen`."""
        return as_frame(company.pairs(self.labelling))

    def changes(self) -> "pandas.DataFrame":
        """A row each time that `members` join `others`, or split from them."""
        return as_frame(company.changes(self.labelling))

    def episodes(self) -> "pandas.DataFrame":
        """A row for each stretch in which a subject kept a label."""
        return as_frame(stays.episodes(self.labelling))

    def write(self, table: str, path: PathLike) -> None:
        """One of `TABLES`, as CSV, TSV or Parquet."""
        if table not in TABLES:
            raise InputError(f"the table must be one of {', '.join(TABLES)}, not {table!r}")
        if is_geojson(Path(path)):
            raise InputError(f"cannot write {path}: {table} have no position, so use .csv")
        write_table([TABLES[table](self.labelling)], Path(path))

    def plot(self, path: PathLike) -> None:
        """Who was with whom, over time and as a network, as .png, .svg or .pdf."""
        need("matplotlib", "plots")
        from host.analysis.company_plot import draw_company

        draw_company(self.labelling, Path(path))
