"""Wrong clocks on either side, with the test setting what each reads."""

import pytest

from host.formats.projection import to_degrees
from host.live import clock, withdrawals
from host.live.export import positions
from host.live.intake.committer import Committer
from host.live.intake.intake import Intake
from host.live.protocols.messages import Report
from host.live.store.record import FOREVER

HOUR, DAY = 3600, 86_400


@pytest.fixture
def host(bench, monkeypatch):
    """Times are seconds from the bench's epoch, by a true clock."""

    class Host:
        t, error, jump = 0, 0, 0

        def start(self):
            self.committer = Committer(Intake(bench.site, bench.said.append))

        def run(self, seconds, every=1, **errors):
            """The named phones, each with the error of its clock, walk side by side."""
            for self.t in range(self.t + 1, self.t + seconds + 1):  # noqa: B020
                for lane, (name, error) in enumerate(errors.items() if self.t % every == 0 else ()):
                    place = to_degrees(1.4 * self.t, 3.0 * lane, bench.site.origin)
                    report = Report(*place, bench.ms(self.t + error))
                    self.committer.take(bench.phone(name), lambda report=report: report)
                self.committer.pulse()

        def times(self, name):
            stored = positions(bench.site)
            return (stored.t[stored.subject.text() == name] - bench.epoch / 1000).tolist()

        def closed(self):
            return (bench.site.record.facts.closed - bench.epoch) / 1000

        def outages(self):
            entries = bench.site.record.entries(0, FOREVER)
            found = [(one.time, one.details["until"]) for one in entries if one.kind == "outage"]
            return [[(time - bench.epoch) / 1000 for time in span] for span in found]

    host = Host()
    monkeypatch.setattr(clock, "now", lambda: bench.ms(host.t + host.error))
    monkeypatch.setattr(clock, "steady", lambda: 1000 * (host.t + host.jump))
    return host


@pytest.mark.parametrize("error", [-10, -HOUR, -400 * DAY, -56 * 365 * DAY, HOUR])
def test_phones_that_agree_outvote_a_wrong_host(host, bench, error):
    host.error = error
    host.start()
    host.run(20, a=0, b=0, c=0)
    assert host.times("a") == host.times("c") == list(range(1, 21))
    assert host.closed() == 18 and host.outages() == []
    assert f"This machine's clock is {abs(error):,} s" in bench.said[-1]
    assert bench.present()["a"]["x"] == pytest.approx(1.4 * 18, abs=1.5)
    host.start()  # and a restart does not forget it
    host.run(1)
    assert host.closed() == 19 and host.outages() == []


@pytest.mark.parametrize("ahead", [HOUR, 400 * DAY])
def test_a_backlog_from_the_future_is_kept(host, bench, ahead):
    host.start()
    for t in range(10):
        host.committer.take(bench.phone("a"), lambda t=t: Report(12.5, 45.25, bench.ms(ahead + t)))
        host.committer.pulse()
    assert host.times("a") == [ahead + t for t in range(10)]
    assert host.closed() == -2


@pytest.mark.parametrize("error", [60, HOUR, 400 * DAY, -50 * 365 * DAY])
@pytest.mark.parametrize("every", [1, 30, 60])
def test_one_wrong_phone_is_put_back_with_its_team(host, bench, error, every):
    host.start()
    host.run(6 * every, every, wrong=error, right=0)
    assert host.times("wrong") == host.times("right") and len(host.times("right")) == 6
    host.run(4 * every, every, wrong=0, right=0)  # its owner has mended it
    assert host.times("wrong") == host.times("right")
    assert host.closed() == 10 * every - 2


def test_a_phone_that_is_ahead_is_drawn_with_its_team(host, bench):
    host.start()
    host.run(30, ahead=60)  # alone, it is believed
    host.run(90, ahead=60, a=0, b=0)
    present = bench.present()
    assert present["ahead"]["x"] == pytest.approx(present["a"]["x"], abs=0.1)
    assert host.times("ahead") == list(range(1, 121))
    assert bench.site.contacts.devices(0)[0]["clock"] == "ahead"


def test_late_phones_do_not_move_the_sites_clock(host):
    host.start()
    host.run(30, a=-4, b=-12, c=-12, d=-12)
    assert host.closed() == 28 and host.times("b")[-1] == 18


@pytest.mark.parametrize("jump", [DAY, -DAY])
def test_a_short_jump_of_the_hosts_clock_changes_nothing(host, bench, jump):
    host.start()
    host.run(30, a=0, b=0)
    host.error = jump
    host.run(4, a=0, b=0)
    assert host.closed() == 32
    host.error = 0
    host.run(400, a=0)
    assert host.outages() == [] and bench.said == []
    bench.label()
    assert [alert["key"] for alert in bench.source.status()["alerts"]] == ["silent:b"]


@pytest.mark.parametrize("phones", ["ab", "abcd"])
def test_a_jump_that_even_the_steady_clock_makes_is_undone(host, bench, phones):
    host.start()
    host.run(30, **dict.fromkeys(phones, 0))
    host.error = host.jump = DAY
    host.run(4, **dict.fromkeys(phones, 0))
    bench.label()
    host.error = host.jump = 0
    host.run(400, **dict.fromkeys(phones[1:], 0))
    assert host.outages() == [] and host.closed() == 432
    bench.label()
    assert [alert["key"] for alert in bench.source.status()["alerts"]] == ["silent:a"]


@pytest.mark.parametrize("phones", ["a", "abc"])
def test_an_erasure_by_a_fast_clock_does_not_cost_the_fixes_that_follow(host, bench, phones):
    host.error = HOUR
    host.start()
    host.run(1, **dict.fromkeys(phones, 0))
    withdrawals.erase(bench.site, "a")
    host.committer.intake.refresh()
    for _ in range(9):
        host.run(1, **dict.fromkeys(phones, 0))
        host.committer.intake.refresh()
    assert host.times("a") == list(range(2, 11))


def test_a_lasting_step_is_followed_where_no_device_says_otherwise(host):
    host.start()
    host.error = HOUR
    host.run(70)
    assert host.committer.clock.offset == 0


def test_the_hosts_outage_is_one_event_and_blames_nobody(host, bench):
    phones = {f"walker{number}": 0 for number in range(12)}
    host.start()
    host.run(60, **phones)
    host.t += 200
    host.start()
    host.run(1)
    host.run(60, **phones)
    assert host.outages() == [[60, 261]]
    kinds = [event.kind for event in bench.events()]
    assert kinds.count("outage") == 1 and "deviation" not in kinds
