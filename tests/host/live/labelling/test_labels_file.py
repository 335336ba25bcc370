import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from host.errors import InputError
from host.live.store import labels
from host.live.store.labels import Labels
from host.watching import Event
from tests.support.rehearsal import Rehearsal

FORMAT_1 = Path(__file__).parent / "format1_plan"
FORMAT_2 = Path(__file__).parents[1] / "format2"


def fail(*_):
    raise KeyboardInterrupt


def stored_site(folder, files):
    """Never remake the files: they stand for what users have stored."""
    site = Rehearsal(folder)
    site.shut()
    for name in ("record", "labels"):
        (site.folder / f"{name}.db").unlink()
        with closing(sqlite3.connect(site.folder / f"{name}.db")) as sql:
            sql.executescript((files / f"{name}.sql").read_text())
    with closing(sqlite3.connect(site.folder / "labels.db")) as sql:
        site.old_events = sql.execute("SELECT id, t, kind, text FROM events").fetchall()
    return site


@pytest.fixture
def old_site(tmp_path):
    """Its task "go" was done, and then edited to last longer. Its task "on" is late."""
    site = stored_site(tmp_path / "site", FORMAT_1)
    shutil.copy(FORMAT_1 / "plan.toml", site.folder)
    return site


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_format_1_keeps_its_events_and_its_plans_progress(old_site, is_interrupted, monkeypatch):
    if is_interrupted:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(labels.Log, "upheld", fail)  # once the tables have been changed
            Labels.open(old_site.folder)
    old_site.open()
    old_site.catch_up()
    events = [(n, e.t, e.kind, e.text) for n, e in old_site.source.events(0, 99)]
    assert events == old_site.old_events and len(events) == 9
    status = old_site.source.status()
    go, on = status["plan"]["steps"]
    assert (go["state"], on["state"], status["plan"]["started"]) == ("done", "active", 1799074866)
    assert on["held"] == pytest.approx(38, abs=8)
    assert [alert["key"] for alert in status["alerts"]] == ["late:on"]


def test_format_2_keeps_its_events_and_tells_no_alert_again(tmp_path):
    site = stored_site(tmp_path / "site", FORMAT_2)
    site.open()
    site.catch_up()
    events = [(n, e.t, e.kind, e.text) for n, e in site.source.events(0, 99)]
    assert events[: len(site.old_events)] == site.old_events
    assert [event.details.get("key") for event in site.told()].count("sos:ann") == 1
    assert "sos:ann" in [alert["key"] for alert in site.source.status()["alerts"]]
    assert len(site.source.present()[1]) == 2


def test_a_later_format_is_refused_and_left_alone(tmp_path):
    with Labels.open(tmp_path) as opened:
        opened.sql.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format 99"):
        Labels.open(tmp_path)


def test_an_erasure_killed_between_two_files_loses_no_other_event(tmp_path, monkeypatch):
    events = [Event(1, "alone", f"{name} is alone", {"members": [name]}) for name in ("a", "b")]
    with Labels.open(tmp_path) as opened:
        with opened.writing():
            opened.log.tell(events)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(labels, "_finish_replacing", fail)
            opened.forget({"a"}, "[]")
    (tmp_path / "labels.db").unlink()
    with Labels.open(tmp_path) as opened:
        assert [event for _, event in opened.log.events(0, 9)] == events[1:]
