"""Boards on one simulated LoRa channel: what gets through, and what it costs a model.

The second table needs a labelled GPS recording: give its file as the argument.
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.timing import table
from firmware_sim.boards import find_board
from firmware_sim.deploy.bundle import Configuration
from firmware_sim.fleet.channel import Conditions
from firmware_sim.fleet.outcome import duties, simulate_fleet
from firmware_sim.fleet.simulation import Fleet
from host.formats import read_recording
from host.positions import Positions
from host.recognition.model import load
from host.recording import Coded, Recording

HOURS, BOARDS = 4, 60
CASES = {
    "60 boards": (BOARDS, Conditions()),
    "60, with 1,000 SOS": (BOARDS, Conditions(sos=1000)),
    "60, with 1,000 SOS and 10% loss": (BOARDS, Conditions(sos=1000, loss=0.1)),
    "60, with a 30-minute outage": (BOARDS, Conditions(outage=1800)),
    "10 with no GPS time": (10, Conditions(gps_time=False)),
    "60 with no GPS time": (BOARDS, Conditions(gps_time=False)),
}
MODEL = load("field")
TRACKER = Configuration(find_board("pico-w").on("lora"), MODEL.sensing, (0, 0))


def delivery(name: str) -> list[object]:
    """Walkers 9 km from the origin, whose receivers all speak at the same moments."""
    boards, conditions = CASES[name]
    time, subject = np.mgrid[0 : HOURS * 3_600_000 : 5000, :boards].reshape(2, -1)
    fleet = Fleet(TRACKER, conditions)
    fleet.play(Positions.of(subject, time, time % 1e6 / 800, 9000, accuracy=5, speed=1, course=0))
    tally = fleet.tally
    shares = tally.delivered / tally.frames, tally.timely / tally.frames, *duties(fleet)
    calls = f"{tally.timely_sos:,} of {tally.sos:,}" if tally.sos else ""
    return [name, *(f"{share:.2%}" for share in shares), tally.collisions, calls]


def crowd(recording: Recording) -> Recording:
    """Copies 10 km apart, to fill the channel. Teammates' turns are then spread over the minute."""
    copies = []
    for copy in range(max(BOARDS // len(recording.subject.names), 1)):

        def renamed(column: Coded, suffix: str = f"/{copy}") -> Coded:
            return Coded(column.codes, tuple(name + suffix for name in column.names))

        named = {"subject": renamed(recording.subject), "x": recording.x + 10_000 * copy}
        copies.append(
            replace(recording, labels={"team": renamed(recording.labels["team"])}, **named)
        )
    return Recording.join(copies)


def cost(recording: Recording) -> list[object]:
    outcome = simulate_fleet(recording, MODEL, TRACKER, Conditions())
    best, got = outcome.perfect["pair_f1"], outcome.achieved["pair_f1"]
    return [len(recording.subject.names), f"{best:.3f}", f"{got:.3f}", f"{best - got:.3f}"]


def main(paths: list[str]) -> None:
    header = "Delivered", "In 2 min", "Busiest board", "Host", "Collisions", "SOS in 15 s"
    table(f"A frame a minute for {HOURS} hours", ("Fleet", *header), map(delivery, CASES))
    for path in paths:
        recording = read_recording(path, labels=True)
        rows = map(cost, [recording, crowd(recording)])
        table(f"Live pair F1 on {path}", ("Boards", "Every fix", "On LoRa", "Cost"), rows)


if __name__ == "__main__":
    main(sys.argv[1:])
