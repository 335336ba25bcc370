"""A picture of who was with whom: over time, and as a network."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from host.analysis.company import Group, pairs, stretches
from host.analysis.stays import Timeline
from host.arrays import Floats, Ints
from host.formats.output import save_figure
from host.formats.reading import DAY, UNIX_TIMES
from host.recording import Coded, Labelling

MOST_SUBJECTS = 38  # in at most half as many teams, so that each has a colour
COLOURS = [
    colour for n, colour in enumerate(matplotlib.color_sequences["tab10"]) if n != 7
]  # no grey
COLOURS += matplotlib.color_sequences["tab20b"][::2]
ALONE = (0.88, 0.88, 0.88)
EDGES = (-0.4, -0.4, 0.4, 0.4)  # of a bar's corners, from the middle of its line


def draw_company(labelling: Labelling, path: Path) -> None:
    shown, index = _associations(labelling)
    everyone = labelling.recording.subject.names
    names = [everyone[subject][:24] for subject in shown]
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure((15, max(5, 1.5 + 0.2 * len(shown))), layout="constrained")
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        some = f": the {len(shown)} most in company" if len(shown) == MOST_SUBJECTS else ""
        figure.suptitle(f"Who was with whom in {Path(labelling.recording.name).name}{some}")
        _over_time(left, labelling, shown)
        left.set_yticks(range(len(shown)), names)
        _network(right, index, names)
        save_figure(figure, path)


def _associations(labelling: Labelling) -> tuple[Ints, Floats]:
    """The subjects to show, companions side by side, and each pair's share of time together."""
    table = pairs(labelling)
    a, b = (cast(Coded, table[column]).codes for column in "ab")
    together, both_seen = np.asarray(table["together"]), np.asarray(table["both_seen"])
    subjects = np.unique(labelling.recording.subject.codes)
    company = np.bincount(np.append(a, b), np.tile(together, 2), subjects.max(initial=0) + 1)
    shown = subjects[np.argsort(-company[subjects], kind="stable")[:MOST_SUBJECTS]]
    place = np.full(len(company), len(shown))  # those not shown share a last row, which is dropped
    place[shown] = np.arange(len(shown))
    index = np.eye(len(shown) + 1)
    index[place[a], place[b]] = index[place[b], place[a]] = together / both_seen
    index = index[:-1, :-1]
    order = np.arange(len(shown))
    if len(shown) > 2:
        tree = linkage(squareform(1 - index, checks=False), "average", optimal_ordering=True)
        order = leaves_list(tree)
    return shown[order], index[np.ix_(order, order)]


def _over_time(axes: Axes, labelling: Labelling, shown: Ints) -> None:
    recording = labelling.recording
    is_dated = len(recording) and recording.t.min() > UNIX_TIMES
    t = recording.t / DAY if is_dated else recording.t  # Matplotlib counts days from 1970
    line_of = {int(subject): line for line, subject in enumerate(shown)}
    timeline = Timeline(recording)
    seen = timeline.stays(np.zeros(len(recording), np.int64))
    bars: list[tuple[int, int, int, Any]] = [
        (subject, first, until, ALONE)
        for subject, first, until in zip(seen.subject, seen.first, seen.until, strict=True)
    ]
    found = [s for s in stretches(labelling, timeline) if line_of.keys() & s.members]
    for stretch, colour in zip(found, _colours(found, t), strict=True):
        bars += [(subject, stretch.first, stretch.until, colour) for subject in stretch.members]
    bars = [bar for bar in bars if bar[0] in line_of]
    boxes = [
        [(t[row], line_of[subject] + dy) for row, dy in zip((a, b, b, a), EDGES, strict=True)]
        for subject, a, b, _ in bars
    ]
    axes.add_collection(
        PolyCollection(boxes, facecolors=[bar[3] for bar in bars], antialiased=False)
    )
    axes.autoscale()
    axes.set(ylim=(len(shown) - 0.4, -0.6), xmargin=0, xlabel="UTC" if is_dated else "seconds")
    axes.set_title("One colour at one time is one team. Grey is alone, and white is not seen")
    if is_dated:
        axes.xaxis.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def _colours(found: list[Group], t: Floats) -> Iterator[Any]:
    """A team keeps its colour until another needs it, which takes the one longest out of use."""
    teams, used_until = [-1] * len(COLOURS), np.full(len(COLOURS), -np.inf)
    for stretch in found:
        index = teams.index(stretch.team) if stretch.team in teams else int(used_until.argmin())
        teams[index], used_until[index] = stretch.team, t[stretch.until]
        yield COLOURS[index]


def _network(axes: Axes, index: Floats, names: list[str]) -> None:
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(names)) / max(len(names), 1)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    a, b = np.nonzero(np.triu(index, 1))
    shares = index[a, b].clip(0, 1)
    colours = [(0.1, 0.3, 0.55, 0.05 + 0.85 * share**2) for share in shares]
    ends = np.stack([points[a], points[b]], axis=1).tolist()
    axes.add_collection(LineCollection(ends, linewidths=0.3 + 3 * shares, colors=colours))
    axes.scatter(*points.T, color="0.2", zorder=2)
    for name, (x, y) in zip(names, 1.07 * points, strict=True):
        side = "left" if x > 0.1 else "right" if x < -0.1 else "center"
        axes.text(x, y, name, horizontalalignment=side, verticalalignment="center")
    axes.set(xlim=(-1.4, 1.4), ylim=(-1.2, 1.2), aspect="equal")
    axes.set_title("A stronger line is more time together, of the time both were seen")
    axes.set_axis_off()
