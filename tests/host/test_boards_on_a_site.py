"""What a site's intake does with a board's health, its interval and the host's airtime."""

import pytest

from edge.reporter import Reporter, Reporting
from edge.seal import Seal
from firmware_sim.boards import LINKS
from host.live import clock
from host.live.intake.intake import Intake
from host.live.outputs.terminal import print_devices
from host.live.site import Site

LORA = LINKS["lora"]


@pytest.fixture
def site(tmp_path):
    with Site.create(tmp_path, port=0, every=5) as made:
        made.registry.enrol("ann")
        yield made


def board(site, **deployment):
    device = site.registry.issue_board("ann", 0.1, deployment)
    return Reporter(Seal(device.number, device.key), 1, Reporting(750, 8000, 3500, 400, retry=0))


def test_health_reaches_status_and_the_battery_the_record(site, capsys):
    reporter, intake = board(site, turn=0, slot=0), Intake(site, print)
    site.registry.issue_board("ann", 0.1)
    reporter.health[:] = 15, 0, 1, 40, 2
    assert reporter.incoming(intake.datagram(reporter.outgoing(), clock.now()))
    intake.commit(clock.now())
    print_devices(site.contacts.devices(clock.now()))
    shown = capsys.readouterr().out
    assert "15%" in shown and "baud rates, 40 bad sentences, 2 resets" in shown
    assert shown.count("deployed again") == 1
    assert site.record.last_entry("battery").details == {"percent": 15}
    assert reporter.every == 5000


def test_on_a_shared_channel_the_host_keeps_room_for_every_turn_and_its_own_duty_cycle(site):
    reporter = board(site, turn=0, slot=LORA.slot_ms, radio=LORA.radio)
    board(site, turn=19, slot=LORA.slot_ms, radio=LORA.radio)
    intake, start = Intake(site, print), clock.now()
    replies = [intake.datagram(reporter.outgoing(), start + 300 * n) for n in range(2000)]
    sent = [reply for reply in replies if reply]
    assert 0.09 < sum(LORA.airtime_ms(len(reply)) for reply in sent) / 600_000 <= 0.1
    assert reporter.incoming(sent[-1])
    assert reporter.every == 20_000
