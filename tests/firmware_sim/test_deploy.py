"""Deploys to a real MicroPython on a pseudo-terminal, which then runs what it was given."""

import csv
import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, nullcontext

import pytest

from firmware_sim.deploy import install
from firmware_sim.deploy.bundle import MAIN
from firmware_sim.deploy.provision import Order, Unfit, to_board, to_folder
from firmware_sim.walks import sentences
from host.errors import InputError
from host.formats.projection import to_degrees
from host.live.site import Site

ORIGIN = 46.5, 7.9
# All that stands in for hardware: UART n is the terminal ../uartn.
MACHINE = """
import select
class Pin:
    IN = OUT = PULL_UP = 0
    def __init__(self, *_, **__): pass
    def value(self, *_): return 1
    feed, init = value, __init__
WDT = Timer = Pin
class UART:
    def __init__(self, id, **options):
        self.line, self.heard, self.poll = open("../uart%d" % id, "r+b"), b"", select.poll()
        self.poll.register(self.line, select.POLLIN)
        self.write = self.line.write
    def any(self):
        while self.poll.poll(0):
            self.heard += self.line.read(1)
        return len(self.heard)
    def read(self, size):
        data, self.heard = self.heard[:size], self.heard[size:]
        return data
"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def start():
    if not (shutil.which("micropython") and shutil.which("socat")):
        pytest.skip("needs the programs micropython and socat")
    with ExitStack() as stack:

        def run(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.terminate)
            return process

        yield run


@pytest.fixture
def flash(tmp_path, start):
    """The files of a board whose port is ../port."""
    folder = tmp_path / "flash"
    folder.mkdir()
    start("socat", "PTY,link=../port,rawer", "EXEC:micropython,pty,rawer,stderr", cwd=folder)
    wait_for((tmp_path / "port").exists)
    return folder


@pytest.fixture
def site(tmp_path):
    with Site.create(tmp_path / "site", origin=ORIGIN, port=0) as made:
        yield made


def deploy(site, flash, **options):
    port = str(flash.parent / "port")
    to_board(site, Order("Zoë", **options), port, lambda _: nullcontext(lambda _: None))


def key_on(flash):
    return json.loads((flash / "teamcue.json").read_text())["keys"][""]


def test_a_board_reports_to_a_real_host_on_either_link_and_across_reboots(
    tmp_path, flash, start, teamcue
):
    for uart, far_end in ("uart0", "modem"), ("uart1", "receiver"):
        start("socat", f"PTY,link={uart},rawer", f"PTY,link={far_end},rawer", cwd=tmp_path)
        wait_for((tmp_path / far_end).exists)
    site = Site.create(tmp_path / "site", origin=ORIGIN, port=0, serial=str(tmp_path / "modem"))
    log, times = tmp_path / "serve.log", []

    def boot_and_walk():
        (flash / "machine.py").write_text(MACHINE)
        board = start("micropython", "main.py", cwd=flash)
        for _ in range(3):
            times.append(round(time.time() * 1000))
            place = to_degrees(1000.0 + len(times), -2000.0, ORIGIN)
            receiver.write(b"$GPGGA,12" + sentences(times[-1], *place))
            wait_for(lambda: site.record.one("SELECT count(*) FROM positions") == len(times))
        board.kill()

    teamcue("deploy", site.folder, "Zoë", "--device", tmp_path / "port")
    with site, log.open("w") as output, (tmp_path / "receiver").open("wb", 0) as receiver:
        start(sys.executable, "-m", "host", "serve", site.folder, stdout=output, stderr=output)
        wait_for(lambda: "ready" in log.read_text())
        boot_and_walk()
        boot_and_walk()
        deploy(site, flash, link="serial")
        boot_and_walk()

    teamcue("export", site.folder, "--out", tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [round(float(row["t"]) * 1000) for row in rows] == times
    for step, row in enumerate(rows, 1):
        expected = pytest.approx(to_degrees(1000.0 + step, -2000.0, ORIGIN), abs=1e-6)
        assert (row["subject"], (float(row["lat"]), float(row["lon"]))) == ("Zoë", expected)


def test_a_users_main_is_kept_unless_they_ask(site, flash):
    (flash / "main.py").write_text("print('mine')")
    with pytest.raises(InputError, match="--replace-main"):
        deploy(site, flash)
    assert [path.name for path in flash.iterdir()] == ["main.py"]
    assert site.registry.subjects() == []

    deploy(site, flash, library=True)
    assert (flash / "main.py").read_text() == "print('mine')"
    first = key_on(flash)
    deploy(site, flash, replace_main=True)
    assert (flash / "main.py").read_bytes() == MAIN
    (board,) = site.registry.boards("Zoë")
    assert [board.number, list(board.key)] == key_on(flash)[:2] != first[:2]


def test_a_bad_copy_replaces_nothing_and_keeps_the_old_key(site, flash, monkeypatch):
    site.registry.enrol("Zoë")
    old = site.registry.issue_board("Zoë", 0.1)
    write = install.SerialTransport.fs_writefile
    monkeypatch.setattr(install.SerialTransport, "fs_writefile", lambda *a: write(*a[:2], a[2][1:]))
    with pytest.raises(Unfit, match="read back wrong"):
        deploy(site, flash)
    assert site.registry.boards("Zoë") == [old]
    assert not list(flash.rglob("*.mpy"))


def test_what_a_board_cannot_run_is_refused_before_anything_is_copied(site, flash, tmp_path):
    with pytest.raises(Unfit, match="no ulab"):
        deploy(site, flash, behaviours="soccer")
    with pytest.raises(InputError, match="no Wi-Fi"):
        deploy(site, flash, wifi=("van", "secret"))
    tiny = tmp_path / "tiny.toml"
    tiny.write_text('name = "Tiny"\ncore = "m4f"\nmhz = 64\nheap = 16000')
    with pytest.raises(Unfit, match="heap budget"):
        deploy(site, flash, board=str(tiny), library=True)
    assert list(flash.iterdir()) == site.registry.subjects() == []


def test_a_robots_bundle_is_private_and_never_repeats_a_header(site, tmp_path, start):
    bundle = tmp_path / "bundle"
    to_folder(site, Order("r1", objects=["ball"], library=True), bundle)
    assert bundle.stat().st_mode & 0o077 == 0
    assert not (bundle / "main.py").exists()
    assert site.registry.subject("ball").is_object
    with pytest.raises(InputError, match="in the way"):
        to_folder(site, Order("r2"), bundle)

    loop = "from edge.firmware import connect\nd = connect()\nd.feed(1, 2, name='ball')\nd.poll()"
    with socket.socket(type=socket.SOCK_DGRAM) as host:
        host.bind(("127.0.0.1", site.settings.port))
        host.settimeout(10)
        for wiped in False, False, True, False:
            if wiped:
                (bundle / "teamcue.boot").unlink()
            subprocess.run(["micropython", "-c", loop], cwd=bundle, check=True)
        assert len({host.recv(600)[:12] for _ in range(8)}) == 8


def test_redeploying_keeps_a_turn_and_revokes_the_keys_of_objects(tmp_path):
    def turns(name, *objects):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        to_folder(site, Order(name, objects=objects, library=True, link="lora"), folder)
        return [
            key[2] for key in json.loads((folder / "teamcue.json").read_text())["keys"].values()
        ]

    with Site.create(tmp_path / "site", port=0, every=3) as site:
        assert [turns("r1", "ball"), turns("r2"), turns("r1")] == [[0, 1], [2], [0]]
        assert site.registry.boards("ball") == []
        with pytest.raises(Unfit, match="every 4 s"):
            turns("r3", "ball")
        assert len(site.registry.boards()) == 2


def test_a_board_that_could_not_work_is_refused_with_the_remedy(site, tmp_path):
    with pytest.raises(InputError, match="listen"):
        to_folder(site, Order("ana", wifi=("van", "secret")), tmp_path / "a")
    with pytest.raises(InputError, match="listen"):
        to_folder(site, Order("ana", host="192.168.1.20"), tmp_path / "a")
    with pytest.raises(InputError, match="--library"):
        to_folder(site, Order("ana", board="nrf52840"), tmp_path / "a")
    with pytest.raises(InputError, match="cannot open"):
        deploy(site, tmp_path / "flash")
    with Site.create(tmp_path / "flat") as flat, pytest.raises(InputError, match="origin"):
        to_folder(flat, Order("ana"), tmp_path / "a")
    assert not (tmp_path / "a").exists()
