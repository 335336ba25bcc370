from host.board_events import is_recalled
from host.pipeline import Setup, build_engine
from host.recognition.model import load
from host.watching import Entry


def test_notes_and_recalls_are_told_and_outlast_a_snapshot():
    engine, later = (build_engine(Setup(load("walkers"))) for _ in range(2))
    ann, bob = engine.enrol("ann"), engine.enrol("bob")
    entries = [
        ("note", ann, {"values": {"steps": 1}}),
        ("note", ann, {"values": {"steps": 2}}),
        ("note", ann, {"text": "fell"}),
        ("note", bob, {"behaviour": "intercept", "change": "started"}),
        ("recall", None, {"on": True}),
        ("recall", bob, {"on": False}),
    ]
    engine.add_entries(Entry(1000 * n, *entry) for n, entry in enumerate(entries))
    assert [event.text for event in engine.advance(9000).events] == [
        "ann's board: fell",
        "bob's board: intercept started",
        "Everyone is recalled",
        "bob is no longer recalled",
    ]
    later.restore(engine.save())
    assert later.status()["values"] == {"ann": {"steps": 2}}
    assert [is_recalled(later.status(), name) for name in ("ann", "bob", "new")] == [1, 0, 1]
