import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from host.errors import InputError
from host.pipeline import Playback, Setup, enrol_all, recognise
from host.recognition.engine import Engine
from host.recognition.model import load
from host.recognition.options import Options
from host.recording import Coded, Landmark
from host.ticks import Ticks
from host.training.metrics import pair_f1

MODES = [
    Options(),
    Options(lag=5),
    Options(window=3),
    Options(lag=4, decoder="viterbi"),
    Options(decoder="viterbi"),
    Options(lag=math.inf),
]


def play(recording, engine):
    enrol_all(recording, engine.enrol)
    return Playback(recording, Setup(engine.model)).play(engine)


def assert_same(one, other):
    assert one.time.tolist() == other.time.tolist()
    assert one.forced.tolist() == other.forced.tolist()
    for column in one.labels:
        assert one.labels[column].tolist() == other.labels[column].tolist()
        assert one.confidence[column].tolist() == other.confidence[column].tolist()


def agreement(one, other):
    """Of activities, and of teams whatever their ids."""
    second = np.rint(one.recording.t).astype(np.int64) * 10_000
    teams = [
        np.unique(second + x.labels["team"].codes, return_inverse=True)[1] for x in (one, other)
    ]
    activities = np.mean(one.labels["activity"].codes == other.labels["activity"].codes)
    return min(activities, pair_f1(*teams))


@pytest.mark.parametrize("options", MODES)
def test_small_blocks_with_restarts_give_the_labels_of_one_run(model, recording, places, options):
    whole = Ticks.join([out.ticks for out in play(recording, Engine(model, places, options))])
    engine, parts = Engine(model, places, options), []
    numbers = enrol_all(recording, engine.enrol)
    for index, rows in enumerate(np.array_split(np.arange(len(recording)), 150)):
        block = recording[rows]
        ms = block.milliseconds
        engine.add_fixes(numbers[block.subject.codes], ms, block.x, block.y, block.heading)
        parts.append(engine.advance(ms[-1] - 1).ticks)
        if index % 40 == 3:
            saved, engine = engine.save(), Engine(model, places, options)
            engine.restore(saved)
    assert_same(whole, Ticks.join([*parts, engine.finish().ticks]))


@pytest.mark.parametrize("options", MODES[:-1])
def test_cutting_short_changes_no_label_older_than_the_lag(model, recording, places, options):
    whole = recognise(recording, model, places, options)
    for cut in (0.9, 61.3, 200):
        short = recognise(recording[recording.t <= cut], model, places, options, objects=[])
        old = np.flatnonzero(short.recording.t <= cut - (options.window or options.lag))
        for column, labels in short.labels.items():
            assert labels.text()[old].tolist() == whole.labels[column].text()[old].tolist()
            assert short.confidence[column][old] == pytest.approx(whole.confidence[column][old])


def test_renaming_shifting_and_turning_change_only_rounding(model, recording, places):
    def moved(x, y):
        point = (x + 1j * y) * np.exp(0.7j) + (500_000 + 6_000_000j)
        return point.real, point.imag

    names = ("kit", *(f"z{99 - index}" for index in range(1, len(recording.subject.names))))
    x, y = moved(recording.x, recording.y)
    heading, subject = recording.heading + np.degrees(0.7), Coded(recording.subject.codes, names)
    other = replace(recording, subject=subject, x=x, y=y, heading=heading)
    other_places = {name: Landmark(*moved(mark.x, mark.y)) for name, mark in places.items()}
    labellings = recognise(recording, model, places), recognise(other, model, other_places)
    assert agreement(*labellings) > 0.97


def test_unsorted_and_repeated_rows_get_the_same_labels(model, recording, places):
    subjects = recording[recording.subject.codes > 0]
    rows = np.random.default_rng(0).permutation(np.tile(np.arange(len(recording)), 2))
    plain, mixed = (recognise(one, model, places) for one in (recording, recording[rows]))
    source = (np.cumsum(recording.subject.codes > 0) - 1)[rows[recording.subject.codes[rows] > 0]]
    assert len(plain.recording) == len(subjects)
    for column, labels in mixed.labels.items():
        assert labels.text().tolist() == plain.labels[column].text()[source].tolist()


def test_teams_never_span_squads_and_objects_get_no_labels(model, recording, places):
    engine = Engine(model, places)
    ticks = Ticks.join([output.ticks for output in play(recording, engine)])
    is_kit = ticks.subject == engine.roster.numbers["kit"]
    assert is_kit.any() and ((ticks.labels["team"] < 0) == is_kit).all()
    squads = np.array(engine.roster.squads)[ticks.subject]
    members = set(zip(ticks.time, ticks.labels["team"], squads, strict=True))
    assert len(members) == len({member[:2] for member in members})


def test_a_tick_waits_for_the_lateness():
    engine = Engine(load("walkers"), options=Options(lateness=2))
    one, other = engine.enrol("one"), engine.enrol("other")
    engine.add_fixes(one, 0, 0, 0)
    assert len(engine.advance(1999).ticks) == 0
    assert engine.add_fixes(other, 0, 1, 0).all()
    assert engine.advance(2000).ticks.subject.tolist() == [one, other]
    assert not engine.add_fixes(engine.enrol("late"), 0, 2, 0).any()


def test_a_bad_fix_is_refused_and_leaves_the_engine_usable():
    engine = Engine(load("walkers"))
    number = engine.enrol("one")
    for fix in ((number, 0, math.nan, 0), (number, math.inf, 0, 0), (7, 0, 0, 0), (0, 0, 1e300, 0)):
        with pytest.raises(InputError):
            engine.add_fixes(*fix)
    engine.add_fixes(number, 0, 0, 0)
    assert engine.finish().ticks.confidence["team"].tolist() == [1]


def test_memory_is_flat_in_the_length_of_a_run():
    engine, random = Engine(load("field"), options=Options(lag=3)), np.random.default_rng(0)
    numbers = np.tile([engine.enrol(str(index)) for index in range(30)], 50)
    sizes = []
    for block in range(40):
        ms = np.repeat(np.arange(50) + 50 * block, 30) * 1000
        engine.add_fixes(numbers, ms, *random.normal(0, 5, (2, len(ms))))
        engine.advance(ms[-1])
        sizes.append(len(engine.save()))
    assert max(sizes[20:]) <= 1.05 * max(sizes[:5])


def test_threads_share_a_model(model, recording, places):
    def run(end):
        return recognise(recording[recording.t < end], model, places).confidence["team"].tolist()

    ends = range(100, 180, 10)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, ends)) == list(map(run, ends))
