"""How many devices one host holds, and its peak rate beside a bare loop. All on loopback.

`python -m benchmarks.capacity [DEVICES [SECONDS]]`
"""

import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import msgpack
import numpy as np

from benchmarks.hosting import megabytes, served
from benchmarks.timing import table
from edge import cues
from edge.reporter import Reporter, Settings
from edge.seal import CLOCK, FRAMES, MAX_DATAGRAM, Seal, header
from host.live import clock
from host.live.site import Site

PARTY = 4
WINDOW = 4000  # datagrams in flight at the peak
PEAK_ROUNDS = 20


@dataclass
class Crowd:
    """Parties of four on a grid 100 m apart, each walking its own way, with GPS noise."""

    site: Site
    seals: list[Seal]
    link: socket.socket

    def positions(self, second: int) -> list[list[int]]:
        party, member = np.divmod(np.arange(len(self.seals)), PARTY)
        side = int(party[-1] ** 0.5) + 1
        place = 100 * (party % side + 1j * (party // side)) + 5 * member
        place += 1.3 * second * np.exp(1j * party)
        noise = np.random.default_rng(second).normal(0, 1, (len(place), 2))
        metres = np.stack([place.real, place.imag], axis=1) + noise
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
        Site.create(folder, "field", port=0) as site,
        socket.socket(type=socket.SOCK_DGRAM) as link,
    ):
        with site.record.transaction():
            names = [site.registry.enrol(f"walker{n}").name for n in range(devices)]
            boards = [site.registry.issue_board(n, site.model().sensing.unit) for n in names]
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        link.connect((site.address, site.settings.port))
        link.setblocking(False)
        yield Crowd(site, [Seal(board.number, board.key) for board in boards], link)


def hold(crowd: Crowd, seconds: int, pid: int) -> Iterator[tuple[str, str]]:
    """Real reporters at 1 Hz, spread evenly over each second."""
    site, sensing = crowd.site, crowd.site.model().sensing
    settings = Settings(sensing.span, sensing.window, sensing.gap, sensing.top_speed)
    reporters = {seal.number: Reporter(seal, 1, settings) for seal in crowd.seals}
    fleet, busy = list(reporters.values()), set[Reporter]()
    delays, memory, seen, lateness = [], [], 0, site.settings.lateness * 1000
    start, made, retried = clock.now(), 0, 0

    def send(reporter: Reporter) -> None:
        if datagram := reporter.outgoing():
            crowd.link.send(datagram)

    with site.open_labels() as labels:
        while made < seconds * len(fleet) or (busy and clock.now() < start + seconds * 1100):
            due = min((clock.now() - start) * len(fleet) // 1000, seconds * len(fleet), made + 500)
            for count in range(made, due):
                second, place = divmod(count, len(fleet))
                if place == 0:
                    positions = crowd.positions(second)
                    memory.append(megabytes(pid))
                fleet[place].date(0)
                fleet[place].feed(*positions[place], -1, start + count * 1000 // len(fleet))
                busy.add(fleet[place])
                send(fleet[place])
            made = due
            for reply in crowd.replies():
                reporter = reporters[int.from_bytes(reply[1:4])]
                reporter.incoming(reply)
                send(reporter) if reporter.outbox.count else busy.discard(reporter)
            if clock.now() > retried + 200:
                retried = clock.now()
                for reporter in busy:
                    send(reporter)
            if (present := labels.fact("present") or 0) > seen:
                ticks = range(present, seen or present - 1, -sensing.tick)
                delays += [clock.now() - lateness - tick for tick in ticks]
                seen = present
            time.sleep(0.005)
        labelled = len(labels.ticks(seen, seen))

    acknowledged = made - sum(one.outbox.count + one.outbox.dropped for one in fleet)
    stored, late = site.record.sql.execute("SELECT count(*), count(due) FROM positions").fetchone()
    yield "Frames made, acknowledged, stored", f"{made:,}, {acknowledged:,}, {stored:,}"
    yield "Frames that missed their tick", f"{late:,}"
    yield "Subjects in the last tick", f"{labelled:,}"
    quantiles = np.quantile(delays, [0.5, 0.99, 1])
    yield (
        f"Delay of labels: median, 99th percentile, worst (a tick is {sensing.tick} ms)",
        ", ".join(f"{delay:.0f} ms" for delay in quantiles),
    )
    fifths = [max(part) for part in np.array_split(memory, 5)]
    yield "Peak memory in each fifth of the run", ", ".join(f"{mb:.0f}" for mb in fifths) + " MB"
    disk = [sum(f.stat().st_size for f in site.folder.glob(g)) for g in ("record.*", "labels.*")]
    yield "Disk for a position: record, labels", ", ".join(f"{b / stored:.0f} B" for b in disk)


def sealed_rounds(crowd: Crowd) -> list[bytes]:
    """Ten frames a second from each device, one to a datagram."""
    datagrams = []
    for turn in range(PEAK_ROUNDS):
        for seal, (x, y) in zip(crowd.seals, crowd.positions(turn), strict=True):
            frame = [100 * turn + 100_000, x, y, 13, 0, 0, 0, 13, cues.UNKNOWN]
            datagrams.append(seal.close(FRAMES, 1, turn + 2, msgpack.packb(frame)))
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


def peak(crowd: Crowd) -> Iterator[tuple[str, str]]:
    datagrams = sealed_rounds(crowd)
    statement = (100_000).to_bytes(4) + bytes(4)
    host_rate(crowd, [seal.close(CLOCK, 1, 1, statement) for seal in crowd.seals])
    bare, host = bare_rate(crowd, datagrams), host_rate(crowd, datagrams)
    stored = crowd.site.record.one("SELECT count(*) FROM positions")
    yield "Bare loop: receive, unseal, unpack", f"{bare:,.0f} frames a second"
    yield "Host: also check, commit, acknowledge, label", f"{host:,.0f} frames a second"
    yield "Host over bare loop", f"{host / bare:.2f}"
    yield "Frames sent, stored", f"{len(datagrams):,}, {stored:,}"


def main(devices: int = 10_000, seconds: int = 300) -> None:
    with crowd_of(devices) as crowd, served(crowd.site):
        table("Peak rate", ["Figure", "Measured"], peak(crowd))
    with crowd_of(devices) as crowd, served(crowd.site) as process:
        title = f"{devices:,} devices at 1 Hz for {seconds} s"
        table(title, ["Figure", "Measured"], hold(crowd, seconds, process.pid))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
