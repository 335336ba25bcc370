"""Parties of four on a grid 100 m apart, each walking its own way, and a plan for some of them."""

import json
from pathlib import Path

import numpy as np
import tomli_w

from host.arrays import Floats

PARTY = 4
TASKS = 100
SPEED = 1.3  # m/s


def names(count: int) -> list[str]:
    return [f"walker{number}" for number in range(count)]


def places(count: int, second: float, noise: float = 1) -> tuple[Floats, Floats]:
    """Where everyone is, with so many metres of GPS noise."""
    party, member = np.divmod(np.arange(count), PARTY)
    side = int(party[-1] ** 0.5) + 1
    place = 100 * (party % side + 1j * (party // side)) + 5 * member
    place += SPEED * second * np.exp(1j * party)
    errors = np.random.default_rng(round(second)).normal(0, noise, (2, count))
    return place.real + errors[0], place.imag + errors[1]


def write_plan(folder: str, count: int) -> tuple[Path, Path]:
    """Landmarks and a plan. Each task has a party: half sweep a strip, and half pass a point."""
    everyone, start, end = names(count), places(count, 0, 0), places(count, 200, 0)
    landmarks, parties, tasks = dict[str, object](), [], []
    for number in range(min(TASKS, count // PARTY)):
        first, name = number * PARTY, f"party{number}"
        a, b = (complex(x[first] + 7.5, y[first]) for x, y in (start, end))
        parties.append({"name": name, "members": everyone[first : first + PARTY], "due": 86_400})
        parties[-1]["base"], landmarks[f"base{number}"] = f"base{number}", [a.real, a.imag]
        task = {"name": f"task{number}", "party": name, "at": f"place{number}", "deadline": 3600}
        if number % 2:
            landmarks[f"place{number}"] = [b.real, b.imag]
            tasks.append(task | {"within": 100, "lasts": 60})
        else:
            side = 12j * (b - a) / abs(b - a)
            corners = a + side, b + side, b - side, a - side
            landmarks[f"place{number}"] = [[corner.real, corner.imag] for corner in corners]
            tasks.append(task | {"covers": 0.8, "width": 20})
    paths = Path(folder, "landmarks.json"), Path(folder, "plan.toml")
    paths[0].write_text(json.dumps(landmarks))
    paths[1].write_text(tomli_w.dumps({"party": parties, "task": tasks}))
    return paths
