import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from host.formats.projection import to_degrees
from host.live.export import positions
from host.live.protocols.messages import Report
from host.live.site import Site
from host.live.store import record as module
from host.live.store.record import FOREVER, Fix, Record
from host.positions import MEASURES, Positions, Source
from host.watching import Entry

START = 1_799_063_484_000
PLAN = '[[party]]\nname = "pair"\nmembers = ["ann", "bob"]\n'


@pytest.fixture
def record(tmp_path):
    Record.create(tmp_path / "record.db")
    with Record(tmp_path / "record.db") as made:
        yield made


def same(one, other):
    return all(np.array_equal(v, vars(other)[k], equal_nan=True) for k, v in vars(one).items())


def test_every_column_comes_back_as_it_went_in(record):
    chance = np.random.default_rng(0)
    x, y, *columns = chance.normal(size=(len(MEASURES) + 2, 120))
    holed = [np.where(chance.random(120) < 0.3, np.nan, column) for column in columns]
    measures = dict(zip(MEASURES, holed, strict=True))
    given = Positions.of(np.arange(120) % 3, np.arange(120) // 3, x, y, Source.FRAME, **measures)
    record.move_origin((12.5, 45.25))
    assert record.add(given[chance.permutation(120)], record.facts.origin) == 120
    assert record.add(given[:7]) == 0
    assert same(record.between(-1, FOREVER), given)


def test_a_new_measure_gets_its_column_when_the_record_is_opened(record, monkeypatch):
    monkeypatch.setattr(module, "MEASURES", (*MEASURES, "pulse"))
    with Record(record.path) as again:
        assert again.one("SELECT count(pulse) FROM positions") == 0


def test_arrivals_give_the_earliest_time_since_any_mark(record):
    chance, marks, earliest = np.random.default_rng(1), [0], []
    for subject in range(30):
        times = np.unique(chance.integers(0, 1000, 3))
        if subject % 3:
            record.add(Positions.of(subject, times, 0, 0))
        else:
            record.add_entries([Entry(time, "sos", subject, {}) for time in times.tolist()])
        marks.append(record.mark())
        earliest.append(times[0])
    for place, mark in enumerate(marks):
        assert record.arrivals(mark) == (marks[-1], min(earliest[place:], default=FOREVER))
    assert set(record.between(-1, FOREVER, marks[4], marks[6]).subject) == {4, 5}
    assert record.arrivals(marks[9] + 1).earliest == -FOREVER  # the mark of another record


def test_moving_the_origin_moves_nobody_on_earth(record):
    record.move_origin((12.5, 45.25))
    record.add_fixes([Fix(0, 0, 12.51, 45.26)])
    record.add(Positions.of(1, 0, 300, 400), record.facts.origin)
    mark = record.mark()
    record.move_origin((12.6, 45.1))
    seen = record.between(-1, 0)
    lat, lon = to_degrees(seen.x, seen.y, (12.6, 45.1))
    board = to_degrees(300.0, 400.0, (12.5, 45.25))
    assert [*lat, *lon] == pytest.approx([12.51, board[0], 45.26, board[1]], abs=1e-8)
    assert record.arrivals(mark).earliest == -FOREVER


@pytest.mark.parametrize(
    ("wrong", "right"), [((0.001, 0.001), (39.7, -105.0)), ((22.5, 114.1), (-24.8, -65.4))]
)
def test_a_wrong_first_fix_loses_nothing_and_stretches_nothing(make_bench, wrong, right):
    bench = make_bench(origin=None)
    bench.report("a", Report(*wrong, bench.ms(0)))
    for t in range(1, 13):
        bench.at(t)
        bench.report("a", Report(*to_degrees(50.0 * t, 0.0, right), bench.ms(t)))
    bench.at(13)
    stored = positions(bench.site)
    assert len(stored) == 13
    assert np.hypot(np.diff(stored.x), np.diff(stored.y))[1:] == pytest.approx(50, abs=0.01)


def test_one_far_fix_or_a_far_team_does_not_move_the_origin(make_bench):
    bench = make_bench(origin=None)
    for t in range(20):
        bench.report("near", Report(12.5, 45.25, bench.ms(t)))
        bench.report("far", Report(50.0, 8.0, bench.ms(t)))
        bench.at(t)
    assert bench.site.origin == (12.5, 45.25)


def test_the_origin_in_the_settings_may_change(bench):
    bench.walk([0, 1], a=0)
    (bench.site.folder / "site.toml").write_text(f"origin = {[*to_degrees(100, 0, (12.5, 45.25))]}")
    with Site(bench.site.folder) as site:
        assert positions(site).x == pytest.approx([-100, -98.6], abs=0.01)


@pytest.fixture
def format_1(tmp_path):
    """The stored fixture, with a board's frame and a started plan, as format 1 wrote them."""
    Site.create(folder := tmp_path / "site").close()
    (folder / "plan.toml").write_text(PLAN)
    (folder / "record.db").unlink()
    with closing(sqlite3.connect(folder / "record.db")) as sql:
        sql.executescript((Path(__file__).parent / "format1/record.sql").read_text())
        sql.executescript(f"""
            INSERT INTO devices VALUES (4, 'board', X'0102', '', 0.1, 0);
            INSERT INTO holders VALUES (4, 0, 2);
            INSERT INTO positions VALUES ({START + 8000}, 2, 0.1, 15, 20, 3, 4, 1, 2, 5, 64, 7);
            INSERT INTO facts VALUES ('plan_start', {START + 10})
        """)
    return folder


def require_whole(folder):
    with Site(folder) as site:
        stored = site.record.between(0, FOREVER)
        assert stored.source.tolist() == [Source.FIX] * 24 + [Source.FRAME]
        motion = {"vx": 0.3, "vy": 0.4, "acceleration": 0.1, "turn": 0.2, "pace": 0.5}
        for name, value in ({"x": 1.5, "y": 2, "heading": 90} | motion).items():
            assert getattr(stored, name)[-1] == pytest.approx(value)
        plan, start = site.record.entries(0, FOREVER)
        assert plan.details == {"text": PLAN, "parties": {"pair": ["ann", "bob"]}}
        assert (plan.time, start.time, start.kind) == (START + 10, START + 10, "start")
        assert site.registry.boards("cy")[0].key == b"\1\2"
        assert site.contacts.devices(START)[-1]["outdated"]


def test_a_migrated_record_is_whole_and_has_the_tables_of_a_new_one(format_1, record):
    def columns(database):
        query = "SELECT m.name, c.name FROM sqlite_schema m LEFT JOIN pragma_table_info(m.name) c"
        return set(database.sql.execute(query))

    require_whole(format_1)
    with Site(format_1) as site:
        assert columns(site.record) == columns(record)


def test_a_migration_that_is_killed_at_any_statement_loses_nothing(format_1):
    script = """
import os, sqlite3, sys
from itertools import count
from pathlib import Path
from host.live.store.record import Record

connect = sqlite3.connect
for last in count(1):
    if os.fork() == 0:
        def doomed(*arguments, run=count(1), **options):
            sql = connect(*arguments, **options)
            sql.execute("PRAGMA cache_size = 1")  # so that it writes before it commits
            sql.set_trace_callback(lambda _: next(run) == last and os._exit(9))
            return sql
        sqlite3.connect = doomed
        Record(Path(sys.argv[1]))
        os._exit(0)
    if os.wait()[1] == 0:
        break
print(last)
"""
    command = [sys.executable, "-c", script, format_1 / "record.db"]
    assert int(subprocess.run(command, capture_output=True, check=True, timeout=200).stdout) > 25
    require_whole(format_1)


def test_a_format_2_record_opens_whole(tmp_path):
    """Never remake this file: it stands for what users have stored."""
    Site.create(folder := tmp_path / "site").close()
    (folder / "record.db").unlink()
    with closing(sqlite3.connect(folder / "record.db")) as sql:
        sql.executescript((Path(__file__).parent / "format2/record.sql").read_text())
    with Site(folder) as site:
        stored = site.record.between(0, FOREVER)
        assert (stored.time - START).tolist() == [0, 10_000, 20_000, 22_000]
        assert stored.x == pytest.approx([0, 10.87, 21.74, 1.5], abs=0.01)
        assert stored.accuracy.tolist() == [8, 8, 8, 5]
        kinds = [entry.kind for entry in site.record.entries(0, FOREVER)]
        assert {"battery", "sos", "plan", "start"} <= set(kinds)
        assert site.registry.by_secret(f"{1:032}") == site.registry.phone("ann")
        assert site.contacts.boot(2, 1).latest == START + 22_000
