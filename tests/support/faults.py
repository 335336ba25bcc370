"""A host under random kills, and under mutated input. Both on a site of their own, on loopback."""

import json
import random
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np

from edge.seal import REPORT, Seal
from firmware_sim.exercises import degrade, random_exercise
from firmware_sim.replay import replay
from host.live import clock
from host.live.export import labelled
from host.live.intake.intake import Intake
from host.live.protocols import PROTOCOLS
from host.live.site import Site
from host.live.source import SiteSource
from host.pipeline import Playback
from host.ticks import Ticks
from tests.support import reports
from tests.support.hosting import await_labels, served

Figures = dict[str, float]
LIFE = (0.1, 2.5)  # seconds that a host runs before it is killed
_AWKWARD = (
    b"NaN",
    b"1e999",
    b"-1",
    b"9" * 30,
    b"null",
    b"[" * 300,
    b"\\ud800",
    b"\xff",
    b"%",
    b'"',
)


def kills(folder: Path, count: int, seconds: int = 1200) -> Figures:
    """Replay an exercise with 20% loss while the host is killed, and compare with one engine."""
    recording = degrade(random_exercise(0, seconds), 0, intervals=(1, 3))
    lives, starts, in_flight = np.random.default_rng(0).uniform(*LIFE, count), [], 0

    def play_it(length: float) -> int:
        with Site(folder) as own:
            return replay(recording, own, seconds / length, loss=0.2)

    @contextmanager
    def timed_start() -> Iterator[None]:
        launched = time.monotonic()
        with served(site):
            starts.append(time.monotonic() - launched)
            yield

    with Site.create(folder, "field", port=0) as site, ThreadPoolExecutor() as pool:
        for kill, life in enumerate(lives):
            with served(site, wait=False) if kill % 5 == 4 else timed_start():  # some never start
                if kill == 0:
                    playing = pool.submit(play_it, lives.sum() + count * min(1.3 * starts[0], 6))
                time.sleep(life)
            in_flight += not playing.done()
        with timed_start():
            shift = playing.result()
            await_labels(site, last := int(recording.milliseconds.max()) + shift - 1000)
        with closing(SiteSource(site.folder)) as source:
            last -= round(site.options().lag * 1000)
            live, told = source.ticks(0, last), [event for _, event in source.events(0, 10**9)]
        stored, model = site.record.one("SELECT count(*) FROM positions"), site.model()
        options = site.options()

    playback = Playback.of(recording, model)
    outputs = list(playback.play(playback.engine(options)))
    unbroken = Ticks.join([output.ticks for output in outputs])
    unbroken = unbroken[unbroken.time <= last - shift]
    events = [e.text for output in outputs for e in output.events if e.t * 1000 <= last - shift]
    told = [event for event in told if event.kind != "outage"]  # which a file cannot have
    same_rows = np.array_equal(live.subject, unbroken.subject)
    wrong = [live.labels[c] != unbroken.labels[c] for c in model.columns] if same_rows else [[1]]
    return {
        "Kills during the replay": in_flight,
        "Positions sent": len(recording),
        "Positions lost": len(recording) - stored,
        "Labelled rows": len(unbroken),
        "Rows unlike an unbroken run's": int(np.any(wrong, axis=0).sum()),
        "Events": len(events),
        "Events differ": events != [event.text for event in told if event.t * 1000 <= last],
        "Seconds from launch to ready, median": round(float(np.median(starts)), 1),
    }


def mutated(original: bytes, chance: random.Random) -> bytes:
    data = bytearray(original)
    while data == original or chance.random() < 0.3:
        start = chance.randrange(len(data) + 1)
        end = start + chance.choice((0, 1, 1, 2, 4, 8, 100))
        flipped = bytes(byte ^ 1 << chance.randrange(8) for byte in data[start:end])
        noise, digits = chance.randbytes(len(flipped)), b"%d" % chance.randrange(1000)
        parts = (b"", flipped, noise, digits, data[start:end] * 2, chance.choice(_AWKWARD))
        data[start:end] = chance.choice(parts)
    return bytes(data)


def messages(now: int) -> list[tuple[str, bytes]]:
    """A good message in each form, with its protocol."""
    t, stamp = now // 1000, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now // 1000))
    fix = {"_type": "location", "lat": 12.5, "lon": 45.25, "tst": t, "vel": 18, "batt": 60}
    coords = {"latitude": 12.5, "longitude": 45.25, "speed": 5, "accuracy": 8}
    location = {"timestamp": stamp, "coords": coords, "battery": {"level": 0.6}}
    event = (
        f'<?xml version="1.0" encoding="UTF-8"?><event uid="a" type="a-f-G" time="{stamp}">'
        '<point lat="12.5" lon="45.25" ce="8"/><detail><track speed="5"/></detail></event>'
    )
    return [
        ("owntracks", json.dumps(fix).encode()),
        ("osmand", f"id=a&lat=12.5&lon=45.25&timestamp={t}&speed=9.72&valid=1".encode()),
        ("osmand", json.dumps({"location": location}).encode()),
        ("cot", event.encode()),
    ]


def fuzz(folder: Path, count: int) -> Figures:
    """Mutations of four kinds into the intake, and one in 200 as raw bytes to a real host.

    Tampered datagrams and secrets must store nothing. A device with a good key may store what
    still parses, but only as its own subject, and the result must still be labelled.
    """
    chance, now = random.Random(0), clock.now()
    with Site.create(folder, port=0, origin=(12.5, 45.25)) as site:
        registry, intake = site.registry, Intake(site, lambda _: None)
        victim, _ = registry.enrol("victim"), registry.enrol("liar")
        honest, lying = (
            Seal(board.number, board.key)
            for board in (registry.issue_board(name, 0.1) for name in ("victim", "liar"))
        )
        secret, phone, good = registry.phone("victim").key, registry.phone("liar"), messages(now)
        statement = reports.status(0, now)
        intake.datagram(honest.close(REPORT, 1, 1, statement), now)

        def frames(turn: int) -> bytes:
            return bytes(reports.frames((turn, 300, -70000), (turn + 1, 300, -70000)))

        def tampered(turn: int) -> bool:
            datagram = mutated(honest.close(REPORT, 1, turn + 2, frames(turn)), chance)
            return intake.datagram(datagram, now) is not None

        def guessed(_: int) -> bool:
            return registry.by_secret(mutated(secret, chance).decode("latin-1")) is not None

        def sealed_nonsense(turn: int) -> bool:
            body = statement if turn % 7 == 0 else frames(turn)
            intake.datagram(lying.close(REPORT, turn // 500, turn, mutated(body, chance)), now)
            return False

        def posted_nonsense(turn: int) -> bool:
            protocol, body = chance.choice(good)
            intake.report(phone, partial(PROTOCOLS[protocol], b"", mutated(body, chance)), now)
            return False

        kinds: list[Callable[[int], bool]] = [tampered, guessed, sealed_nonsense]
        kinds += [tampered, posted_nonsense, posted_nonsense, posted_nonsense, posted_nonsense]
        let_in = 0
        for turn in range(count):
            let_in += kinds[turn % len(kinds)](turn)
            if turn % 1000 == 0:
                intake.commit(now, move_clock=False)
                now += 1000
        intake.commit(now, move_clock=False)
        with served(site) as process:
            statuses = list(_raw_requests(site, phone.key, count // 200, chance))
            alive = process.poll() is None
        query = "SELECT count(*) FROM positions WHERE subject = ?"
        return {
            "Mutations, and raw requests": count + len(statuses),
            "Forgeries let in or stored": let_in + site.record.one(query, victim.number),
            "Crashes, and answers of 500": statuses.count(b"500") + (not alive),
            "Positions that still parsed, all labelled": sum(map(len, labelled(site))),
        }


def _raw_requests(site: Site, secret: bytes, count: int, chance: random.Random) -> Iterator[bytes]:
    form = b"%s HTTP/1.1\r\nHost: a\r\nConnection: close\r\n%s\r\n\r\n%s"
    requests = [
        form % (b"POST /%s/%s" % (name.encode(), secret), b"Content-Length: %d" % len(body), body)
        for name, body in messages(clock.now())
    ]
    bearer = b"Authorization: Bearer " + site.viewer_token.encode()
    requests += [
        form % (b"GET /api/history?start=1&end=2&step=3", bearer, b""),
        form % (b"GET /api/events?after=1&limit=5", bearer, b""),
        form % (b"GET /?token=abc", b"Cookie: a=b", b""),
        form % (b"POST /owntracks", b"Authorization: Basic YTpi", b""),
    ]
    for _ in range(count):
        status = b""
        with socket.create_connection((site.address, site.settings.port), 5) as link:
            link.sendall(mutated(chance.choice(requests), chance))
            link.settimeout(0.1)  # a request that was cut short gets no answer
            with suppress(OSError):
                status = link.recv(12)[9:]
        yield status
