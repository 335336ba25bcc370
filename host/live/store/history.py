"""A site's labelled rows, in blocks, with a summary of each minute for questions about a day."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from host.arrays import Ints, run_starts
from host.live.store.database import Damaged
from host.live.store.record import FOREVER
from host.page.stretches import Stretches
from host.recording import LABEL_COLUMNS
from host.ticks import Poses, Ticks

SCHEMA = """
CREATE TABLE blocks (last INTEGER PRIMARY KEY, first, rows BLOB);
CREATE TABLE summaries (time INTEGER PRIMARY KEY, stretches BLOB, latest BLOB);
"""

_EXACT = {"time": "<i8", "subject": "<i4", "x": "<f8", "y": "<f8", "expires": "<i8"}
ROW = np.dtype(
    [(field.name, _EXACT.get(field.name, "<f4")) for field in fields(Poses)]
    + [(column, "<i8" if column == "team" else "<i2") for column in LABEL_COLUMNS]
    + [(f"{column}_confidence", "<f2") for column in LABEL_COLUMNS]
    + [("forced", "?")]
)
Rows = NDArray[Any]  # of ROW, by time and then subject
NO_ROWS: Rows = np.zeros(0, ROW)

_BLOCK_ROWS = 4096  # a block is cut at the first whole tick past this many
_BATCH_BYTES = 4_000_000  # of blocks that are read together
_MINUTE = 60_000
_MOST_ROWS_A_SUMMARY = 200_000  # a site with more in a minute gets four summaries of it
_COARSE_STEP = 15_000  # from this step up, tracks of many rows are drawn from the summaries
_MANY_BYTES = 16_000_000


def as_rows(ticks: Ticks) -> Rows:
    rows = np.zeros(len(ticks), ROW)
    for name in (*(field.name for field in fields(Poses)), "forced"):
        rows[name] = getattr(ticks, name)
    for column in LABEL_COLUMNS:
        rows[column] = ticks.labels.get(column, -1)
        rows[f"{column}_confidence"] = ticks.confidence.get(column, 0)
    return rows.take(np.lexsort((ticks.subject, ticks.time)))


def as_ticks(rows: Rows, columns: Sequence[str]) -> Ticks:
    def wide(name: str) -> NDArray[Any]:
        return rows[name].astype(np.int64 if ROW[name].kind == "i" else np.float64)

    return Ticks(
        **{field.name: wide(field.name) for field in fields(Poses)},
        labels={column: wide(column) for column in columns},
        confidence={column: wide(f"{column}_confidence") for column in columns},
        forced=rows["forced"].copy(),
    )


def latest_of(parts: Sequence[Rows]) -> Rows:
    """Each subject's last row."""
    rows = _joined(parts)
    last = np.full(rows["subject"].max(initial=-1) + 1, -1)
    np.maximum.at(last, rows["subject"], np.arange(len(rows)))
    return rows.take(np.sort(last[last >= 0]))


class History:
    """Times are milliseconds, and a range is `after` < time <= `until`.

    A summary holds the stretches since the one before it, and everyone's latest row.
    """

    def __init__(self, sql: sqlite3.Connection) -> None:
        self.sql = sql

    def replace(self, after: int, until: int, rows: Rows) -> None:
        """Make these the only rows of a range."""
        if until <= after:
            return
        for edge in after, until:
            self._split(edge)
        self.sql.execute("DELETE FROM blocks WHERE last > ? AND last <= ?", (after, until))
        self.sql.execute("DELETE FROM summaries WHERE time > ? AND time <= ?", (after, until))
        starts = run_starts(rows["time"])
        for begin, end in pairwise(starts[run_starts(starts[:-1] // _BLOCK_ROWS)]):
            self._insert(rows[begin:end])

    def summarise(self, until: int, rows_a_minute: int) -> None:
        """Write the summaries that are missing up to a time, whose rows are all settled."""
        period = _MINUTE if rows_a_minute <= _MOST_ROWS_A_SUMMARY else _MINUTE // 4
        after = self._summary_by(until)
        while (first := self._first_after(after)) is not None:
            end = first + -first % period
            if end > until:
                break
            rows = _joined(list(self.between(after, end)))
            stretches = np.stack(list(vars(_stretches(rows)).values()))
            latest = latest_of([self._latest_at(after), rows])
            summary = end, _checked(stretches.tobytes()), _checked(latest.tobytes())
            self.sql.execute("INSERT INTO summaries VALUES (?, ?, ?)", summary)
            after = end

    def first_time(self) -> int | None:
        return self._first_after(-FOREVER)

    def between(self, after: int, until: int) -> Iterator[Rows]:
        """The rows of a range, some whole ticks at a time."""

        def batch() -> Rows:
            rows = np.frombuffer(b"".join(blobs), ROW)
            begin, end = np.searchsorted(rows["time"], [after, until], "right")
            return rows[begin:end]

        blobs, size = list[memoryview](), 0
        query = "SELECT first, rows FROM blocks WHERE last > ? ORDER BY last"
        for first, blob in self.sql.execute(query, (after,)):
            if first > until:
                break
            blobs.append(_verified(blob))
            size += len(blob)
            if size > _BATCH_BYTES:
                yield batch()
                blobs, size = [], 0
        yield batch()

    def latest(self, time: int) -> Rows:
        """Everyone's latest row at or before a time."""
        after = self._summary_by(time)
        rows = self._latest_at(after)
        for batch in self.between(after, time):
            rows = latest_of([rows, batch])
        return rows

    def tracks(self, after: int, until: int, step: int, subjects: Ints | None, most: int) -> Rows:
        """Each subject's first row in each step, or all with no step, until there are `most`."""
        is_coarse = step >= _COARSE_STEP and self._has_many(after, until)
        batches = self._sampled(after, until, step) if is_coarse else self.between(after, until)
        if subjects is not None:
            batches = (rows.compress(np.isin(rows["subject"], subjects)) for rows in batches)
        found, count = list[Rows](), 0
        for rows in _thinned(batches, step) if step else batches:
            if count + len(rows) >= most:
                last = rows["time"][most - count - 1]
                return _joined([*found, rows[: np.searchsorted(rows["time"], last, "right")]])
            found.append(rows)
            count += len(rows)
        return _joined(found)

    def stretches(self, after: int, until: int, subjects: Ints) -> Stretches:
        """Those that overlap a range, and some more. They are not merged."""
        begin, end = self._summary_by(after), self._summary_by(until)
        query = "SELECT stretches FROM summaries WHERE time > ? AND time <= ?"
        parts = [_stretches(self._latest_at(begin))]
        for (blob,) in self.sql.execute(query, (begin, end)):
            columns = np.frombuffer(_verified(blob), np.int64).reshape(len(fields(Stretches)), -1)
            parts.append(Stretches(*columns))
        parts += map(_stretches, self.between(end, until))
        found = Stretches.join(parts)
        return found[np.isin(found.subject, subjects)]

    def _sampled(self, after: int, until: int, step: int) -> Iterator[Rows]:
        """The latest rows of about one summary a step, and then the rows that no summary has."""
        query = "SELECT max(time) FROM summaries WHERE time > ? AND time <= ? GROUP BY time / ?"
        times = [time for (time,) in self.sql.execute(query, (after, until, step))]
        for time in sorted(times):
            rows = self._latest_at(time)
            yield rows[np.searchsorted(rows["time"], after, "right") :]
            after = time
        yield from self.between(after, until)

    def _has_many(self, after: int, until: int) -> bool:
        size, query = 0, "SELECT length(rows) FROM blocks WHERE last > ? AND last <= ?"
        for (length,) in self.sql.execute(query, (after, until)):
            if (size := size + length) > _MANY_BYTES:
                return True
        return False

    def _summary_by(self, time: int) -> int:
        query = "SELECT coalesce(max(time), ?) FROM summaries WHERE time <= ?"
        return int(self.sql.execute(query, (-FOREVER, time)).fetchone()[0])

    def _latest_at(self, summary: int) -> Rows:
        query = "SELECT latest FROM summaries WHERE time = ?"
        found = self.sql.execute(query, (summary,)).fetchone()
        return np.frombuffer(_verified(found[0]), ROW) if found else NO_ROWS

    def _first_after(self, time: int) -> int | None:
        first, last = self._block_after(time) or (None, 0)
        if first is None or first > time:
            return first
        times = self._block(last)["time"]
        return int(times[times > time][0])

    def _block_after(self, time: int) -> tuple[int, int] | None:
        """The first and last times of the first block that ends after a time."""
        query = "SELECT first, last FROM blocks WHERE last > ? ORDER BY last LIMIT 1"
        found: tuple[int, int] | None = self.sql.execute(query, (time,)).fetchone()
        return found

    def _block(self, last: int) -> Rows:
        (blob,) = self.sql.execute("SELECT rows FROM blocks WHERE last = ?", (last,)).fetchone()
        return np.frombuffer(_verified(blob), ROW)

    def _split(self, time: int) -> None:
        """See that no block has rows on both sides of a time."""
        if (found := self._block_after(time)) and found[0] <= time:
            rows = self._block(found[1])
            cut = np.searchsorted(rows["time"], time, "right")
            self._insert(rows[:cut])
            self._insert(rows[cut:])

    def _insert(self, rows: Rows) -> None:
        block = int(rows["time"][-1]), int(rows["time"][0]), _checked(rows.tobytes())
        self.sql.execute("REPLACE INTO blocks VALUES (?, ?, ?)", block)


def _joined(parts: Sequence[Rows]) -> Rows:
    """As bytes, which is many times quicker than field by field."""
    return np.concatenate([part.view(np.uint8) for part in (NO_ROWS, *parts)]).view(ROW)


def _stretches(rows: Rows) -> Stretches:
    names = "subject", "time", "expires", *LABEL_COLUMNS
    subject, start, expires, *labels = (rows[name].astype(np.int64) for name in names)
    return Stretches(subject, start, expires + 1, *labels).merged()


def _thinned(batches: Iterator[Rows], step: int) -> Iterator[Rows]:
    """Each subject's first row in each step, counted from the first row of all."""
    start, taken = None, np.zeros(0, np.int64)  # the keys of the step that is under way
    for rows in filter(len, batches):
        start = rows["time"][0] if start is None else start
        keys = (rows["time"] - start) // step << 24 | rows["subject"]
        distinct, first = np.unique(np.concatenate([taken, keys]), return_index=True)
        yield rows.take(np.sort(first[first >= len(taken)]) - len(taken))
        taken = distinct[distinct >> 24 == keys[-1] >> 24]


def _checked(data: bytes) -> bytes:
    """With a checksum. SQLite has none, and a wrong bit could give a row to someone else."""
    return data + zlib.crc32(data).to_bytes(4)


def _verified(blob: bytes) -> memoryview:
    data = memoryview(blob)[:-4]
    if zlib.crc32(data).to_bytes(4) != blob[-4:]:
        raise Damaged("a block of labels fails its checksum")
    return data
