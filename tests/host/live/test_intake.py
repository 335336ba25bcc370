import sqlite3

import numpy as np
import pytest

from edge.seal import REPORT, Seal
from host.live.export import positions
from host.live.intake import sender
from host.live.intake.intake import Busy
from host.live.protocols import owntracks
from host.live.protocols.messages import Report
from host.wire import GPS_ERA
from tests.support import reports


def board(bench, name="a"):
    bench.site.registry.enrol(name)
    device = bench.site.registry.issue_board(name, 0.1)
    return Seal(device.number, device.key)


def start(bench, seal, boot=1):
    return bench.intake.datagram(seal.close(REPORT, boot, 1, reports.status()), bench.now)


def frame(seal, counter, tick, boot=1):
    return seal.close(REPORT, boot, counter, reports.frames((tick, 15, 20)))


def test_a_fix_sent_three_times_counts_once(bench):
    for battery in (60, 59, 58):
        bench.report("a", Report(12.5, 45.25, bench.ms(0), battery))
    bench.report("a", Report(12.5, 45.25, bench.ms(1)))
    bench.at(1)
    assert bench.counters == {"stored": 2, "duplicate": 2}


def test_null_island_is_dropped_but_the_equator_is_not(bench):
    for t, place in enumerate([(12.5, 45.25), (0, 0), (95, 1), (0, 45.25)]):
        bench.report("a", Report(*place, bench.ms(t)))
    bench.at(4)
    assert bench.counters == {"stored": 2, "bad_position": 2}


def test_a_fix_from_next_year_is_set_aside_and_moves_nothing(bench):
    bench.fix("a", 365 * 86_400, 0)
    bench.report("a", Report(12.5, 45.25, 0))
    bench.walk(range(10), a=0)
    assert bench.counters == {"stored": 12, "bad_time": 2}
    assert bench.site.record.span() == (bench.ms(0), bench.ms(9))
    assert bench.site.record.facts.closed == bench.ms(7)


@pytest.mark.parametrize(("skew", "flag"), [(30, "ahead"), (-30, "behind"), (0, None)])
def test_a_steady_skew_is_flagged_and_leaves_the_others_alone(bench, skew, flag):
    for t in range(40):
        bench.walk([t], a=0)
        bench.fix("b", t + skew, 1.4 * t, 3)
    assert [device["clock"] for device in bench.devices().values()] == [None, flag]
    assert len(bench.said) == bool(flag)
    assert bench.present()["a"]["t"] == bench.ms(37) / 1000


def test_a_backlog_is_not_taken_for_a_wrong_clock(bench):
    bench.at(600)
    for t in range(500):
        bench.fix("a", t, t)
    assert bench.said == []


def test_a_rolled_over_date_is_mended_and_flagged(bench):
    bench.report("a", Report(12.5, 45.25, bench.ms(0) - GPS_ERA))
    assert bench.devices()["a"]["clock"] == "rollover"
    assert positions(bench.site).t.tolist() == [bench.ms(0) / 1000]


def test_a_late_fix_belongs_to_who_held_the_device_then(bench):
    device = bench.phone("a")
    bench.walk(range(480, 490), a=0)
    bench.site.registry.enrol("b")
    bench.site.registry.hand_over(device.number, "b", bench.ms(500))
    bench.at(520)
    bench.fix(device, 490, 686)
    bench.fix(device, 520, 700)
    bench.at(522)
    stored = positions(bench.site)
    assert stored.subject.text().tolist() == ["a"] * 11 + ["b"]
    assert bench.present()["b"]["vx"] == 0  # nothing of a's track


def test_nothing_is_taken_twice_across_restarts_of_either_side(bench):
    seal = board(bench)
    for boot in (7, 8, 9):
        bench.at(boot)
        start(bench, seal, boot)
        assert bench.intake.datagram(frame(seal, 2, 0, boot), bench.now)
    bench.at(10)
    bench.restart()
    assert [bench.intake.datagram(frame(seal, 2, 0, b), bench.now) for b in (7, 9)] == [None] * 2
    assert bench.intake.datagram(frame(seal, 3, 0, 9), bench.now)  # a resend is acknowledged
    bench.at(11)
    assert bench.counters == {"replayed": 2}
    assert positions(bench.site).x.tolist() == [1.5] * 3


def test_only_a_board_with_its_own_unrevoked_key_is_heard(bench):
    one, other, phone = board(bench), board(bench, "b"), bench.phone("a")
    assert start(bench, one)
    other.number = one.number
    assert start(bench, other, boot=2) is None
    assert start(bench, Seal(phone.number, phone.key)) is None
    bench.site.registry.revoke(one.number)
    bench.intake.refresh()
    assert bench.intake.datagram(frame(one, 2, 0), bench.now) is None
    assert bench.counters == {"forged": 1, "unknown_device": 2}


def test_a_frame_that_could_not_be_stored_is_taken_when_sent_again(bench):
    seal = board(bench)
    start(bench, seal)
    bench.at(0)
    bench.site.record.sql.execute("PRAGMA query_only = ON")
    bench.intake.datagram(frame(seal, 2, 0), bench.now)
    with pytest.raises(sqlite3.Error):
        bench.at(1)
    bench.site.record.sql.execute("PRAGMA query_only = OFF")
    bench.intake.datagram(frame(seal, 3, 0), bench.now)
    bench.at(2)
    assert bench.counters == {"not_stored": 1, "stored": 1}


def test_a_flood_waits_while_others_do_not(bench, monkeypatch):
    monkeypatch.setattr(sender, "BURST", 50)
    for t in range(50):
        bench.fix("a", -t, 0)
    with pytest.raises(Busy):
        bench.fix("a", -50, 0)
    bench.fix("b", 0, 0)
    bench.at(1)
    bench.fix("a", -50, 0)
    bench.at(2)
    assert bench.counters == {"stored": 52, "too_fast": 1}


def test_the_first_fix_places_a_site_and_picks_the_gps_model(make_bench):
    bench = make_bench(origin=None)
    for t, lon in (0, 179.9999), (10, -179.9999):
        bench.at(t)
        bench.report("a", Report(0.0, lon, bench.ms(t)))
    bench.at(12)
    assert (bench.site.origin, bench.site.model_name) == ((0, 179.9999), "field")
    assert np.diff(positions(bench.site).x) == pytest.approx(22.3, abs=0.1)
    assert bench.present()["a"]["vx"] == pytest.approx(2.23, abs=0.05)


def test_an_encrypted_message_is_explained_once_and_a_last_will_is_no_sign_of_life(bench):
    for body in (b'{"_type":"encrypted","data":"AA=="}', b'{"_type":"encrypted"}'):
        bench.intake.report(bench.phone("a"), lambda body=body: owntracks.parse(body), bench.now)
    bench.report("b", owntracks.parse(b'{"_type":"lwt","tst":1}'))
    bench.at(1)
    assert len(bench.said) == 1 and "a's phone" in bench.said[0] and "encryption" in bench.said[0]
    assert bench.site.contacts.unheard() == ["b"] and bench.site.record.first_time() is None


def test_a_phones_measures_reach_the_record(bench):
    bench.report("a", Report(12.5, 45.25, bench.ms(0), speed=1.5, accuracy=8, course=0))
    bench.at(1)
    stored = bench.site.record.between(0, bench.now)
    assert (*stored.speed, *stored.accuracy, *stored.course) == (1.5, 8, 90)
