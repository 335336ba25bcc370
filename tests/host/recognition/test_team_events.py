from host.pipeline import Playback, Setup
from host.recognition.model import load
from host.watching import Entry
from tests.support.gps import split


def test_a_split_is_told_once_for_each_part_by_the_names_that_the_labels_have():
    recording = split(30)
    entry = Entry(0, "plan", None, {"parties": {"alpha": ["ann", "bob"]}})
    labelling, events = Playback(recording, Setup(load("field")), entries=(entry,)).recognise()
    told = [e.details for e in events if e.kind in ("team", "alone") and e.t > 300]
    last = dict(zip(recording.subject.text(), labelling.labels["team"].text(), strict=True))
    assert sorted((sorted(one["members"]), one["team"]) for one in told) == [
        (["ann", "bob"], "alpha"),
        (["cat", "dan"], last["cat"]),
    ]
