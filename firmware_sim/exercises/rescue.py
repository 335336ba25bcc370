"""The demo's exercise: two parties search either side of a river, and one loses a member."""

from typing import Any

from firmware_sim.exercises.walkers import Exercise, Gait
from host.recording import Recording

BASE, BRIDGE, FORD, HUT = 0j, 75 - 25j, 55 - 105j, 262 + 55j
MEADOW, WOODS = 70 + 55j, 135 - 55j  # where each sweep begins
LANDMARKS = {
    "base": [BASE.real, BASE.imag],
    "bridge": [BRIDGE.real, BRIDGE.imag],
    "ford": [FORD.real, FORD.imag],
    "hut": [HUT.real, HUT.imag],
    "meadow": [[35, 42], [170, 40], [182, 95], [168, 152], [40, 148], [26, 95]],
    "woods": [[125, -98], [285, -102], [298, -55], [281, -12], [130, -14], [115, -55]],
}


def rescue() -> tuple[Recording, dict[str, Any]]:
    """The true tracks, and the plan as its TOML file would hold it."""
    exercise = Exercise(1, Gait(wobble=0.8, dawdles=2))
    alpha = exercise.party(["crane", "finch", "heron", "kite"], -45 + 40j)
    bravo = exercise.party(["lark", "robin", "swift", "wren"], -40 - 45j)
    parties = {"alpha": list(alpha.names), "bravo": list(bravo.names)}
    alpha.travel(BASE + 14j).join(bravo.travel(BASE - 14j)).gather().rest(40)

    bravo = alpha.detach(parties["bravo"])
    alpha.travel(35 + 20j, MEADOW, formation="file", spacing=4)
    alpha.sweep(85j, spacing=16, lanes=2, shift=-64, speed=0.8)
    alpha.gather().travel(HUT + 8j, formation="pairs")

    bravo.travel(BRIDGE, formation="pairs", speed=1.5).rest(20)
    bravo.travel(WOODS, formation="file", spacing=4, speed=1.5).sweep(45, spacing=16)
    stray = bravo.split(1, -1j)
    bravo.sweep(45, spacing=16)
    stray.travel(stray.centre + 35 - 65j, speed=1.5).rest(15)
    stray.travel(bravo.centre - 34j, speed=1.5)
    bravo.join(stray).sweep(55, spacing=16).gather().travel(HUT - 20j, speed=1.5)

    alpha.join(bravo).gather(HUT).rest(45)
    return exercise.recording(), _plan(parties)


def _plan(parties: dict[str, list[str]]) -> dict[str, Any]:
    everyone = {"within": 25, "size": [8, 8], "lasts": 25}
    crossing = {"party": "bravo", "within": 15, "lasts": 15}
    sweep = {"covers": 0.7, "width": 20}
    meadow = {"at": "meadow", "party": "alpha", "after": ["assemble"]}
    woods = {"at": "woods", "party": "bravo", "after": ["cross river"]}
    sweeps = ["sweep meadow", "sweep woods"]
    return {
        "apart": 45,
        "party": [
            {"name": name, "members": members, "base": "hut", "due": "11 min"}
            for name, members in parties.items()
        ],
        "task": [
            {"name": "assemble", "at": "base", **everyone},
            {"name": sweeps[0], **meadow, **sweep},
            {"name": "take bridge", "at": "bridge", **crossing},
            {"name": "take ford", "at": "ford", **crossing},
            {"name": sweeps[1], **woods, **sweep},
            {"name": "regroup", "at": "hut", "after": sweeps, "deadline": 600, **everyone},
        ],
        "choice": [
            {"name": "cross river", "of": ["take bridge", "take ford"], "after": ["assemble"]}
        ],
    }
