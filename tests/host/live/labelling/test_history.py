import sqlite3
from itertools import pairwise

import numpy as np
import pytest

from host.live.store import history
from host.live.store.history import ROW, History, as_ticks
from host.page.stretches import Stretches
from host.recording import LABEL_COLUMNS


def random_rows(chance, after, until):
    keys = np.unique(chance.integers((after + 1) * 8, (until + 1) * 8, (until - after) // 4000))
    rows = np.zeros(len(keys), ROW)
    rows["time"], rows["subject"], rows["x"] = keys // 8, keys % 8, chance.random(len(keys))
    rows["expires"] = rows["time"] + chance.integers(0, 200_000, len(keys))
    rows["team"] = chance.integers(0, 2, len(keys))
    return rows


@pytest.fixture(params=range(4))
def stored(request, monkeypatch):
    """A history whose end was written over several times, and the rows that it should hold."""
    monkeypatch.setattr(history, "_BLOCK_ROWS", 7)
    monkeypatch.setattr(history, "_BATCH_BYTES", 3000)
    chance, sql = np.random.default_rng(request.param), sqlite3.connect(":memory:")
    sql.executescript(history.SCHEMA)
    store, rows, end = History(sql), history.NO_ROWS, 1_800_000
    for start in 0, *chance.integers(0, end, 3).tolist():
        cuts = [start, *sorted(chance.integers(start, end, 9).tolist()), end]
        rows = rows[rows["time"] <= start]
        for after, until in pairwise(cuts):
            rows = np.concatenate([rows, block := random_rows(chance, after, until)])
            store.replace(after, until, block)
            store.summarise(until, 0)
    yield store, rows, np.sort(chance.integers(0, end, (10, 2))).tolist()
    sql.close()


def test_rows_and_latest_rows_are_those_of_a_plain_list(stored):
    store, rows, ranges = stored
    assert store.first_time() == rows["time"][0]
    for after, until in ranges:
        within = rows[(after < rows["time"]) & (rows["time"] <= until)]
        assert store.tracks(after, until, 0, None, 10**6).tolist() == within.tolist()
        assert store.tracks(after, until, 0, None, 5).tolist() == within[:5].tolist()
        latest = {row["subject"]: row.tolist() for row in rows[rows["time"] <= until]}
        assert store.latest(until).tolist() == sorted(latest.values())


def test_stretches_are_those_of_the_rows(stored):
    def clipped(stretches):
        one = stretches.merged()
        start, end = np.maximum(one.start, after + 1), np.minimum(one.end, until + 1)
        return np.stack([one.subject, start, end, one.team], 1)[start < end].tolist()

    store, rows, ranges = stored
    for after, until in ranges:
        whole = Stretches.of(as_ticks(rows[rows["subject"] < 5], LABEL_COLUMNS))
        assert clipped(store.stretches(after, until, np.arange(5))) == clipped(whole)


@pytest.mark.parametrize("many_bytes", [0, 10**9])
def test_a_track_has_about_one_true_row_in_each_step(stored, many_bytes, monkeypatch):
    monkeypatch.setattr(history, "_MANY_BYTES", many_bytes)
    store, rows, _ = stored
    track = store.tracks(0, 1_800_000, 180_000, np.array([3]), 10**6)
    assert set(track.tolist()) <= set(rows[rows["subject"] == 3].tolist())
    assert 7 <= len(track) <= 10 and (np.diff(track["time"]) > 0).all()
