"""The engine inside a robot's own loop: ten times a second, who is walking with whom?"""

import host

engine = host.Engine(host.load("walkers"))
names = ["left", "right", "oncoming"]
numbers = [engine.enrol(name) for name in names]


def people_in_view(seconds: float) -> tuple[list[float], list[float]]:
    """In place of the robot's own tracker: x and y of each person, in metres."""
    return [1.2 * seconds, 1.2 * seconds, 20 - 1.4 * seconds], [0.0, 0.7, 3.0]


for ms in range(0, 10_001, 100):
    engine.add_fixes(numbers, ms, *people_in_view(ms / 1000))
    ticks = engine.advance(ms).ticks  # empty unless a tick has just closed
    if len(ticks) and ms % 2000 == 0:
        teams: dict[int, list[str]] = {}
        for subject, team in zip(ticks.subject, ticks.labels["team"], strict=True):
            teams.setdefault(team, []).append(engine.roster.names[subject])
        print(f"{ms / 1000:4.1f} s", *("+".join(members) for members in teams.values()))
