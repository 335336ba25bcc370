import sqlite3

import pytest

from host.live.labelling.revision import Final, revise, settle_alerts
from host.live.store.log import SCHEMA, Log
from host.watching import Event


def alert(*times):
    """Raised and cleared in turn."""
    kinds = "deviation", "deviation_cleared"
    details = {"key": "silent:a", "members": ["a"]}
    return [Event(t, kinds[n % 2], "a is silent", details) for n, t in enumerate(times)]


@pytest.mark.parametrize(
    ("told", "replayed", "added"),
    [
        ((300,), (304,), []),
        ((300, 900), (300, 900), []),
        ((300,), (300, 600), [("deviation_cleared", 600)]),
        ((300,), (700,), [("overturned", 5000)]),
        ((300,), (), [("overturned", 5000), ("deviation_cleared", 5000)]),
        ((300, 900), (), [("overturned", 5000)]),
        ((300, 900), (300,), [("overturned", 5000), ("deviation", 300)]),
        (
            (300, 900),
            (2000, 2100),
            [("deviation", 2000), ("deviation_cleared", 2100), ("overturned", 5000)],
        ),
        (
            (305,),
            (100, 200, 300),
            [("deviation", 100), ("deviation_cleared", 200), ("deviation", 300)],
        ),
    ],
)
def test_a_replay_adds_only_what_is_new_and_a_second_adds_nothing(told, replayed, added):
    sql = sqlite3.connect(":memory:")
    sql.executescript(SCHEMA)
    log, events = Log(sql), alert(*replayed)
    standing = [events[-1].as_json()] if len(events) % 2 else []
    log.tell(alert(*told))
    for _ in range(2):
        revise(log, events, 0, 5_000_000, Final())
        settle_alerts(log, standing, 5_000_000)
        assert [(event.kind, event.t) for _, event in log.events(len(told), 99)] == added
        assert [event for _, event in log.upheld()] == events
        assert len(log.open_alerts()) == len(standing)
    sql.close()
