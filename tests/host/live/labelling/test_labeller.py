import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from host.live.labelling import labeller, stand_in
from host.live.labelling.consistency import finish_erasing
from host.live.store.record import FOREVER
from host.positions import Positions
from host.watching import Entry
from tests.support.rehearsal import Rehearsal, followed_alerts

START = 1_800_000_000_000
NAMES = "Cy", "Mary Ann", "Ann", "Bo"  # not in the order in which they appear
CY, MARY_ANN, ANN, BO = range(4)
PLAN = """
[[party]]
name = "alpha"
members = ["Ann", "Bo", "Cy"]

[[task]]
name = "wait"
at = "hut"
within = 30
lasts = 45
deadline = 400

[[task]]
name = "look"
at = "hill"
within = 30
lasts = 30
after = ["wait"]
deadline = 450
"""


def ms(seconds):
    return START + round(seconds * 1000)


def outing(seconds=600, every=5):
    """Three walk to a hut, wait there, and go on to a hill. Bo strays, and Cy's phone dies."""
    t = np.arange(0, seconds, every)
    x = np.interp(t, [0, 100, 190, 290, 360, 3600], [0, 140, 140, 280, 280, 4800])
    tracks = {
        ANN: (t, x, 0 * t),
        BO: (t + 0.4, x, 0.7 + np.interp(t, [360, 500], [0, 250])),
        CY: (t[t < 380] + 1.3, x[t < 380], -0.7 + 0 * t[t < 380]),
        MARY_ANN: (t + 2.1, -x, 500 + 0 * t),
    }
    fixes = Positions.join(
        [Positions.of(who, START + np.rint(t * 1000), x, y) for who, (t, x, y) in tracks.items()]
    )
    return fixes[np.argsort(fixes.time)]


@pytest.fixture
def make_site(tmp_path):
    def make(name="site", plan=True, **settings):
        (tmp_path / "places.json").write_text('{"hut": [140, 0], "hill": [280, 0]}')
        (tmp_path / "plan.toml").write_text(PLAN)
        settings = {"model": "field", "landmarks": tmp_path / "places.json"} | settings
        site = Rehearsal(tmp_path / name, NAMES, **settings)
        if plan:
            site.start_plan(tmp_path / "plan.toml", START)
        return site

    return make


@pytest.fixture
def site(make_site):
    return make_site()


def play(site, fixes, start, end, received=None, step=10):
    """Each fix arrives when it is received, and the labeller keeps up."""
    received = fixes.time if received is None else received
    for t in range(start + step, end + 1, step):
        after = ms(t - step) if t > step else -FOREVER
        site.arrive(fixes[(received > after) & (received <= ms(t))], closed=ms(t))
        site.catch_up()


def rows(ticks, names):
    labels = [column.tolist() for column in ticks.labels.values()]
    who = [names[subject] for subject in ticks.subject]
    return sorted(zip(ticks.time.tolist(), who, ticks.x.tolist(), *labels, strict=True))


def assert_as_a_file(site):
    site.catch_up()
    engine, (settled, events) = site.as_a_file()
    history = site.source.ticks(-FOREVER, int(settled.time[-1]))
    assert rows(history, site.source.setting().roster.names) == rows(settled, engine.roster.names)
    status = json.loads(json.dumps(engine.status()))
    assert site.source.status() == status
    assert followed_alerts(site.told()) == {alert["key"] for alert in status["alerts"]}
    assert site.source.progress()["stale_stretches"] == 0
    return events


def kinds(events):
    return Counter((event.kind, event.details.get("key")) for event in events)


def times(events):
    return sorted((event.t, event.kind, event.details.get("key", "")) for event in events)


@pytest.mark.parametrize("settings", [{}, {"model": "walkers", "behaviours": "people"}])
def test_a_site_tells_what_a_file_does_through_any_kills(make_site, settings):
    site, fixes = make_site(**settings), outing(every=1 if settings else 5)
    for t in range(0, 600, 50):
        play(site, fixes, t, t + 50, step=25)
        site.kill()
    events = assert_as_a_file(site)
    assert json.dumps([e.as_json() for e in site.told()]) == json.dumps(
        [e.as_json() for e in events]
    )
    assert {"team", "task_done", "deviation"} <= {event.kind for event in events}


@pytest.mark.parametrize("seed", range(8))
def test_any_order_of_arrival_and_any_kills_end_as_the_file_does(site, seed, monkeypatch):
    chance, fixes = np.random.default_rng(seed), outing()
    monkeypatch.setattr(labeller, "STAND_IN_AFTER", chance.choice([0, 1000]))
    monkeypatch.setattr(stand_in, "WARM_UPS", (60_000, 0))
    is_late = chance.random(len(fixes)) < chance.choice([0.02, 0.3, 1])
    received = fixes.time + is_late * chance.exponential(chance.choice([5e3, 2e5]), len(fixes))
    for who, out in zip(range(4), chance.integers(ms(0), ms(400), 4), strict=True):
        received[(fixes.subject == who) & (out < fixes.time) & (fixes.time < out + 150_000)] = (
            out + 150_000
        )
    entries = [
        Entry(ms(200), "sos", MARY_ANN, {}),
        Entry(ms(230), "acknowledge", None, {"alert": "sos:Mary Ann", "who": "Kim", "note": ""}),
        Entry(ms(300), "battery", BO, {"percent": 3}),
    ]
    entered = [entry.time + chance.choice([0, 90_000]) for entry in entries]
    received, before, log = np.minimum(received, ms(700)), -FOREVER, []
    for now in [*np.sort(chance.integers(ms(0), ms(700), 30)).tolist(), ms(700)]:
        due = [entry for entry, time in zip(entries, entered, strict=True) if before < time <= now]
        site.arrive(fixes[(before < received) & (received <= now)], due, closed=now)
        site.work(chance.integers(0, 14))
        if chance.random() < 0.2:
            site.kill()
        assert site.told()[: len(log)] == log
        before, log = now, site.told()
    site.arrive(closed=ms(701))
    events = assert_as_a_file(site)
    assert times(site.upheld()) == times(events)
    assert kinds(site.told())["deviation", "sos:Mary Ann"] == 1


def test_work_done_out_of_signal_is_done_at_its_own_time(make_site):
    site, steady, fixes = make_site(), make_site("steady"), outing(360)
    is_out = (fixes.subject != MARY_ANN) & (ms(115) < fixes.time) & (fixes.time < ms(340))
    play(steady, fixes, 0, 360)
    play(site, fixes, 0, 360, np.where(is_out, ms(340), fixes.time))
    done, told = (
        [event for event in one.told() if event.kind == "task_done"] for one in (steady, site)
    )
    assert told == done and len(done) == 2
    assert site.source.status()["alerts"] == []
    (overturning,) = (event for event in site.told() if event.kind == "overturned")
    by_id = dict(site.source.events(0, 1000))
    wrong = [by_id[number] for number in overturning.details["overturned"]]
    assert any(e.details.get("cause") == "silent" and e.text in overturning.text for e in wrong)


def test_a_phone_that_is_always_late_is_on_the_map_and_fills_no_log(site):
    fixes = outing(150, every=1)
    play(site, fixes, 0, 150, fixes.time + 4000 * (fixes.subject == BO), step=3)
    present = site.source.present()[1]
    assert (present.age[present.subject == BO] < 7).all() and BO in present.subject
    assert max(kinds(e for e in site.told() if "key" in e.details).values()) == 1
    assert kinds(site.told())["overturned", None] <= 3


def test_a_replay_goes_back_about_as_far_as_the_late_fix(site):
    fixes = outing(1800, every=10)
    play(site, fixes, 0, 1800, step=20)
    assert len(site.labeller.snapshots.times()) < 20
    for age in 30, 300:
        site.arrive(Positions.of(BO, ms(1800 - age + 0.5), 0.0, 0.0))
        site.work(1)
        assert ms(1800 - 2 * age - 40) <= site.labeller.replay.start < ms(1800 - age + 0.5)
        site.catch_up()


def test_the_present_goes_first_and_a_backlog_still_gets_its_turn(site):
    fixes = outing(1000)
    backlog = (fixes.subject == MARY_ANN) & (fixes.time < ms(200))
    received = np.where(backlog, ms(700), fixes.time + 4000 * (fixes.subject == BO))
    play(site, fixes, 0, 690, received, step=30)
    for t in range(691, 730):
        site.arrive(fixes[(received > ms(t - 1)) & (received <= ms(t))], closed=ms(t))
        site.work(1)
        assert site.source.present()[0] == ms(t)
        site.work(2)
    assert MARY_ANN in site.source.ticks(ms(0), ms(100)).subject


def test_a_late_sos_is_told_with_the_next_tick_and_only_once(site):
    fixes = outing(200)
    play(site, fixes, 0, 200, step=50)
    site.arrive(entries=[Entry(ms(20), "sos", ANN, {})], closed=ms(201))
    site.work(1)
    assert [alert["key"] for alert in site.source.status()["alerts"]] == ["sos:Ann"]
    assert_as_a_file(site)
    assert [e.kind for e in site.told() if e.details.get("key") == "sos:Ann"] == ["deviation"]


def test_a_clock_that_jumps_a_day_ahead_and_back_leaves_no_false_alert(site):
    fixes = outing()
    play(site, fixes, 0, 60)
    site.arrive(closed=ms(86_400))
    site.catch_up()
    assert site.source.status()["alerts"]
    play(site, fixes, 60, 70)
    assert site.source.status()["alerts"] == [] and site.source.span()[1] == ms(70)
    play(site, fixes, 70, 700, step=30)
    assert times(site.upheld()) == times(assert_as_a_file(site))
    assert "silent:Cy" in followed_alerts(site.told())


def test_with_no_plan_everyone_stays_at_their_last_fix(make_site):
    site = make_site(plan=False)
    play(site, outing(), 0, 600, step=100)
    site.arrive(closed=ms(7200))
    site.catch_up()
    for ticks in site.source.present()[1], site.source.latest(ms(3600)):
        assert sorted(ticks.subject) == [0, 1, 2, 3]
        fixed = ticks.time - ticks.age * 1000
        assert fixed[ticks.subject == CY] == pytest.approx(ms(376.3), abs=2)


def test_the_status_of_any_past_time_is_what_it_was_then(site):
    def gist(status):
        states = [step["state"] for step in status["plan"]["steps"]]
        return states, sorted(alert["key"] for alert in status["alerts"])

    fixes, then = outing(), {}
    for t in range(0, 700, 7):
        play(site, fixes, t, t + 7, step=7)
        then[ms(t + 7)] = gist(site.source.status())
    assert len({str(one) for one in then.values()}) > 4
    site.record.changed()
    site.catch_up()
    assert {time: gist(site.source.status(time)) for time in then} == then


def test_a_plan_shows_before_anything_has_come(make_site):
    site = make_site()
    site.catch_up()
    assert [step["name"] for step in site.source.status()["plan"]["steps"]] == ["wait", "look"]


def _garble(path):
    data = bytearray(path.read_bytes())
    for at in range(4200, len(data), 1500):
        data[at] ^= 0x55
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("labels.db", lambda path: path.unlink()),
        ("labels.db", lambda path: path.write_bytes(b"")),
        ("labels.db", _garble),
        ("snapshot*", _garble),
    ],
)
def test_lost_or_damaged_files_are_made_again(site, harm, pattern):
    play(site, outing(), 0, 700, step=100)
    last, before = site.source.last_event(), times(site.upheld())
    site.shut()
    for path in site.folder.glob(pattern):
        harm(path)
    site.open()
    site.source.ticks(-FOREVER, FOREVER)
    assert_as_a_file(site)
    assert times(site.upheld()) == before
    assert len(list(site.folder.glob("snapshot*"))) < 12
    assert site.source.last_event() >= last
    standing = {alert["key"] for alert in site.source.status()["alerts"]}
    assert {event.details["key"] for _, event in site.source.news(last, 3)} <= standing


def test_after_an_older_record_is_restored_nobody_has_anothers_track(site, tmp_path):
    fixes = outing()
    play(site, fixes, 0, 100, step=50)
    with closing(sqlite3.connect(tmp_path / "backup.db")) as backup:
        site.record.sql.backup(backup)
    eve = site.site.registry.enrol("Eve").number
    site.arrive(Positions.of(eve, [ms(50), ms(150)], 9000.0, 0.0))
    play(site, fixes, 100, 200, step=50)
    site.shut()
    shutil.copy(tmp_path / "backup.db", site.folder / "record.db")
    site.open()
    assert site.site.registry.enrol("Dan").number == eve
    assert eve not in site.source.ticks(-FOREVER, FOREVER).subject
    play(site, fixes, 200, 300, step=50)
    assert_as_a_file(site)


@pytest.mark.parametrize("is_finished", [True, False])
def test_an_erasure_goes_by_who_someone_is_and_leaves_no_byte(make_site, is_finished):
    site, fixes = make_site(plan=False), outing()
    place = np.float64(777.7)
    fixes.y[fixes.subject == MARY_ANN] = fixes.y[fixes.subject == BO] + 2
    fixes.x[fixes.subject == MARY_ANN] *= -1
    fixes.y[fixes.subject == ANN] = place
    site.arrive(entries=[Entry(ms(300), "sos", ANN, {"text": "broken leg " * 900})])
    play(site, fixes, 0, 1000, step=100)
    ticks = site.source.ticks(-FOREVER, FOREVER)
    traces = [ticks.y[ticks.subject == ANN][-1].tobytes(), b'"Ann"', b"\xa3Ann", b":Ann", b"broken"]

    def holders():
        derived = [*site.folder.glob("labels*"), *site.folder.glob("snapshot*")]
        return [path for path in derived if any(one in path.read_bytes() for one in traces)]

    others = [e for e in site.told() if "Ann" not in e.details["members"]]
    assert holders() and any("Mary Ann" in event.text for event in others)
    with closing(sqlite3.connect(site.folder / "labels.db")) as reader:
        reader.executescript("BEGIN; SELECT * FROM blocks")
        site.site.registry.erase(site.site.registry.subject("Ann"), ms(1000))
        if is_finished:
            assert finish_erasing(site.site) and not holders()
        assert_as_a_file(site)
        assert not holders()
    assert site.told()[: len(others)] == others


def test_another_model_labels_history_again_and_tells_none_of_it_twice(make_site):
    site = make_site(plan=False, model="walkers")
    play(site, outing(100, every=1), 0, 100, step=50)
    before, settings = site.told(), site.folder / "site.toml"
    site.shut()
    settings.write_text(settings.read_text().replace('model = "walkers"', 'model = "field"'))
    site.open()
    assert_as_a_file(site)
    assert "activity" in site.source.latest(ms(50)).labels and site.told() == before != []


def test_new_landmarks_keep_the_present_and_the_plan_going(site):
    fixes = outing()
    play(site, fixes, 0, 250, step=50)
    (site.folder / "landmarks.json").write_text('{"hut": [140, 0], "hill": [280, 0], "a": [0, 9]}')
    site.record.facts.revision += 1
    site.arrive(closed=ms(251))
    site.work(2)
    assert site.source.present()[0] == ms(251)
    assert site.source.status()["plan"]["steps"][0]["state"] == "done"
    assert_as_a_file(site)


def test_during_a_long_rebuild_the_present_and_an_sos_are_shown(site, monkeypatch):
    monkeypatch.setattr(labeller, "STAND_IN_AFTER", 0)
    monkeypatch.setattr(stand_in, "WARM_UPS", (60_000, 0))
    fixes = outing(1000)
    play(site, fixes, 0, 900, step=100)
    before = site.source.status()
    site.site.registry.enrol("Mary Ann", "blue")
    site.arrive(fixes[fixes.time > ms(900)], [Entry(ms(901), "sos", BO, {})], closed=ms(902))
    site.work(8)
    assert site.labeller.replay.feed.time < ms(300) and site.source.present()[0] == ms(902)
    status = site.source.status()
    assert status["plan"] == before["plan"]
    assert {a["key"] for a in status["alerts"]} == {"sos:Bo", *(a["key"] for a in before["alerts"])}
    assert_as_a_file(site)
    assert kinds(site.told())["deviation", "sos:Bo"] == 1


def test_a_labeller_that_cannot_write_is_a_fault_and_then_goes_on(site):
    fixes = outing()
    play(site, fixes, 0, 100, step=50)
    site.labels.sql.execute("PRAGMA query_only = ON")
    with pytest.raises(sqlite3.OperationalError):
        play(site, fixes, 100, 130, step=30)
    assert site.source.fault() == "the labels are 30 s behind"
    site.labels.sql.execute("PRAGMA query_only = OFF")
    assert times(assert_as_a_file(site)) == times(site.told())
    assert site.source.fault() is None
