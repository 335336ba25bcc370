"""How many devices one host holds, and its peak rate beside a bare loop. All on loopback.

The host settles labels, watches everyone, follows a plan of 100 tasks and serves ten viewers.

`python -m benchmarks.capacity [DEVICES [SECONDS]]`
"""

import os
import socket
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from threading import Event

import msgpack
import numpy as np

from benchmarks.crowd import names, places, write_plan
from benchmarks.timing import table
from edge.reporter import Reporter, Reporting
from edge.seal import MAX_DATAGRAM, REPORT, Seal, header
from host.live import actions, clock
from host.live.links.boards import widen
from host.live.site import Site
from tests.support import reports
from tests.support.hosting import await_labels, children, megabytes, served

VIEWERS = 10
AS_A_PAGE = "/api/page/status", "/api/page/people?grid=utm"
AS_A_PROGRAM = ("/api/state",)
WINDOW = 4000  # datagrams in flight at the peak
PEAK_ROUNDS = 20


@dataclass
class Crowd:
    """A site, and the keys of its devices."""

    site: Site
    seals: list[Seal]
    link: socket.socket

    def positions(self, second: int) -> list[list[int]]:
        metres = np.stack(places(len(self.seals), second), axis=1)
        steps: list[list[int]] = (metres / self.site.model().sensing.unit).astype(int).tolist()
        return steps

    def replies(self) -> Iterator[bytes]:
        with suppress(BlockingIOError):
            while True:
                yield self.link.recv(MAX_DATAGRAM)


@contextmanager
def crowd_of(devices: int) -> Iterator[Crowd]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Site.create(Path(folder, "site"), "field", *write_plan(folder, devices), port=0) as site,
        socket.socket(type=socket.SOCK_DGRAM) as link,
    ):
        with site.record.transaction():
            enrolled = [site.registry.enrol(name).name for name in names(devices)]
            boards = [site.registry.issue_board(n, site.model().sensing.unit) for n in enrolled]
        widen(link)
        link.connect((site.address, site.settings.port))
        link.setblocking(False)
        yield Crowd(site, [Seal(board.number, board.key) for board in boards], link)


@contextmanager
def viewers(site: Site) -> Iterator[list[float]]:
    """Each asks for the present once a second. It gives the seconds that the answers took."""
    waits, stop = list[float](), Event()

    def view(turn: int) -> None:
        headers = {"authorization": f"Bearer {site.viewer_token}"}
        stop.wait(turn / VIEWERS)
        with closing(HTTPConnection(site.address, site.settings.port)) as link:
            while not stop.is_set():
                began = time.monotonic()
                for path in AS_A_PAGE if turn % 2 else AS_A_PROGRAM:
                    link.request("GET", path, headers=headers)
                    answer = link.getresponse()
                    if answer.read() and answer.status != 200:
                        raise RuntimeError(f"{path} answered {answer.status}")
                waits.append(time.monotonic() - began)
                stop.wait(1 - waits[-1])

    with ThreadPoolExecutor(VIEWERS) as pool:
        views = pool.map(view, range(VIEWERS))
        try:
            yield waits
        finally:
            stop.set()
        list(views)


def cpu_seconds(pid: int) -> list[float]:
    """Of the server and then of the labeller, on Linux."""
    stats = (Path(f"/proc/{one}/stat").read_text().split() for one in (pid, *children(pid)))
    return [(int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK") for stat in stats]


def hold(crowd: Crowd, seconds: int, pid: int) -> Iterator[tuple[str, str]]:
    """Real reporters at 1 Hz, spread evenly over each second."""
    site, sensing = crowd.site, crowd.site.model().sensing
    settings = Reporting(sensing.span, sensing.window, sensing.gap, sensing.top_speed)
    reporters = {seal.number: Reporter(seal, 1, settings) for seal in crowd.seals}
    fleet, busy = list(reporters.values()), set[Reporter]()
    actions.start_plan(site)
    start, made, retried = clock.now(), 0, 0
    delays, memory, seen, lateness = [], [], start, site.lateness

    def send(reporter: Reporter) -> None:
        if datagram := reporter.outgoing():
            crowd.link.send(datagram)

    idle = cpu_seconds(pid)
    with site.open_labels() as labels, viewers(site) as waits:
        while made < seconds * len(fleet) or (busy and clock.now() < start + seconds * 1100):
            due = min((clock.now() - start) * len(fleet) // 1000, seconds * len(fleet), made + 2000)
            for count in range(made, due):
                second, place = divmod(count, len(fleet))
                if place == 0:
                    positions = crowd.positions(second)
                    memory.append(megabytes(pid))
                stamp = start + count * 1000 // len(fleet)
                fleet[place].feed(*positions[place], -1, stamp)
                if second == 0:
                    fleet[place].date(stamp)
                busy.add(fleet[place])
                send(fleet[place])
            made = due
            for reply in crowd.replies():
                reporter = reporters[int.from_bytes(reply[1:4])]
                reporter.incoming(reply)
                send(reporter) if reporter.outbox.count else busy.discard(reporter)
            if clock.now() > retried + 200:
                for reporter in busy:
                    send(reporter)
                retried = clock.now()
            if (present := labels.facts.done or 0) > seen:
                ticks = range(present, seen, -sensing.tick)
                delays += [clock.now() - lateness - tick for tick in ticks]
                seen = present
            time.sleep(0.005)
        labelled, status = len(labels.history.latest(seen)), labels.status

    took = clock.now() - start
    busy_shares = np.subtract(cpu_seconds(pid), idle) * 1000 / took
    acknowledged = made - sum(one.outbox.count + one.outbox.dropped for one in fleet)
    stored = site.record.one("SELECT count(*) FROM positions")
    yield "Frames made, acknowledged, stored", f"{made:,}, {acknowledged:,}, {stored:,}"
    yield "Seconds that the senders took", f"{took / 1000:.0f}, for {seconds}"
    yield "Subjects in the last tick", f"{labelled:,}"
    states = Counter(step["state"] for step in status["plan"]["steps"])
    yield "Tasks; standing alerts", f"{dict(states)}; {len(status['alerts'])}"
    wait = ", ".join(f"{1000 * seconds:.0f} ms" for seconds in np.quantile(waits, [0.5, 1]))
    yield "Viewers' answers: count; median, worst", f"{len(waits):,}; {wait}"
    quantiles = np.quantile(delays, [0.5, 0.99, 1])
    yield (
        f"Delay of labels: median, 99th percentile, worst (a tick is {sensing.tick} ms)",
        ", ".join(f"{delay:.0f} ms" for delay in quantiles),
    )
    yield "Of a core: the server, the labeller", ", ".join(f"{share:.0%}" for share in busy_shares)
    fifths = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(memory, 5))
    yield "Memory: the median in each fifth of the run; the peak", f"{fifths}; {max(memory):.0f} MB"
    disk = [sum(f.stat().st_size for f in site.folder.glob(g)) for g in ("record.*", "labels.*")]
    yield "Disk for a position: record, labels", ", ".join(f"{b / stored:.0f} B" for b in disk)


def endurance(devices: int, seconds: int) -> Iterator[tuple[str, str]]:
    with crowd_of(devices) as crowd:
        with served(crowd.site) as process:
            yield from hold(crowd, seconds, process.pid)
        killed, last = time.monotonic(), crowd.site.record.one("SELECT max(time) FROM positions")
        with served(crowd.site):
            ready = time.monotonic() - killed
            await_labels(crowd.site, last)
            caught_up = time.monotonic() - killed
        yield "After kill -9: ready, labels caught up", f"{ready:.1f} s, {caught_up:.1f} s"


def sealed_rounds(crowd: Crowd, batch: int = 1) -> list[bytes]:
    """Datagrams of so many frames, which each device made 10 ms apart."""
    datagrams = []
    for turn in range(PEAK_ROUNDS):
        ticks = range(100_000 + 10 * batch * turn, 100_000 + 10 * batch * (turn + 1), 10)
        for seal, (x, y) in zip(crowd.seals, crowd.positions(turn), strict=True):
            body = reports.frames(*((tick, x, y) for tick in ticks))
            datagrams.append(seal.close(REPORT, 1, turn + 2, body))
    return datagrams


def host_rate(crowd: Crowd, datagrams: list[bytes]) -> float:
    """Acknowledged datagrams a second."""
    began, sent, answered = time.perf_counter(), 0, 0
    while answered < len(datagrams):
        for datagram in datagrams[sent : answered + WINDOW]:
            crowd.link.send(datagram)
            sent += 1
        time.sleep(0.005)  # to wait on the socket would make the host wake us at every reply
        if time.perf_counter() > began + 60:
            raise RuntimeError("datagrams were dropped: raise net.core.rmem_max to 4194304")
        answered += sum(1 for _ in crowd.replies())
    return answered / (time.perf_counter() - began)


def bare_rate(crowd: Crowd, datagrams: list[bytes]) -> float:
    """Only receiving, unsealing and unpacking are timed, and the loop never waits for input."""
    seals, spent = {seal.number: seal for seal in crowd.seals}, 0.0
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        for first in range(0, len(datagrams), 100):
            batch = datagrams[first : first + 100]
            for datagram in batch:
                receiver.sendto(datagram, receiver.getsockname())
            began = time.perf_counter()
            for _ in batch:
                datagram = receiver.recv(MAX_DATAGRAM)
                if claim := header(datagram):
                    msgpack.unpackb(seals[claim[1]].open(datagram))
            spent += time.perf_counter() - began
    return len(datagrams) / spent


def peak(devices: int, batch: int) -> list[object]:
    with crowd_of(devices) as crowd, served(crowd.site):
        datagrams = sealed_rounds(crowd, batch)
        statement = reports.status(100_000)
        host_rate(crowd, [seal.close(REPORT, 1, 1, statement) for seal in crowd.seals])
        bare, host = bare_rate(crowd, datagrams) * batch, host_rate(crowd, datagrams) * batch
        lost = len(datagrams) * batch - crowd.site.record.one("SELECT count(*) FROM positions")
    return [batch, f"{bare:,.0f}", f"{host:,.0f}", f"{host / bare:.2f}", lost]


def main(devices: int = 10_000, seconds: int = 300) -> None:
    columns = ["Frames in a datagram", "Bare loop", "Host", "Ratio", "Lost"]
    table("Peak frames a second", columns, (peak(devices, batch) for batch in (1, 10)))
    title = f"{devices:,} devices at 1 Hz for {seconds} s"
    table(title, ["Figure", "Measured"], endurance(devices, seconds))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
