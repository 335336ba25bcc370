"""The report's maps, in SVG: landmarks, covered ground and gaps, tracks and last positions."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from host.arrays import Floats
from host.reports.operation import NO_PARTY, Operation
from host.reports.tags import Markup, tag

# Apart for most kinds of colour blindness, and none like the covered ground or the gaps.
PALETTE = ("#0072b2", "#e69f00", "#7b3294", "#00876c", "#cc79a7", "#8c510a", "#56b4e9", "#222222")
GAP = "#d7301f"
MARGIN = 30  # in the drawing's own units, of which a page is 1000 wide
STRAY = 50_000.0  # metres beyond the rest, from which a few fixes no longer widen the map
MOST_NAMED = 60  # people, or landmarks
LETTER, LINE = 8.0, 16.0  # about the room that a label takes


def colours(operation: Operation) -> dict[str, str]:
    """For each subject: its party's, or its own if there are no parties."""
    parties = operation.parties
    sets = (
        [[name] for name in parties[NO_PARTY]] if list(parties) == [NO_PARTY] else parties.values()
    )
    return {name: PALETTE[n % len(PALETTE)] for n, members in enumerate(sets) for name in members}


class Sketch:
    """North is up. It shows some subjects and tasks, and is as large as they need."""

    def __init__(
        self,
        operation: Operation,
        subjects: Iterable[str],
        tasks: Iterable[str],
        width: int,
        tallest: int,
    ) -> None:
        self.operation, self.width = operation, width
        self.tracks = {
            name: operation.tracks[name] for name in subjects if name in operation.tracks
        }
        self.ground = [operation.ground[task] for task in tasks if task in operation.ground]
        self.places = operation.places
        points = [self.places[rows] for pieces in self.tracks.values() for rows in pieces]
        points += [
            np.array(rings[0])
            for own in self.ground
            for kind in own.values()
            for rings in kind["coordinates"]
        ]
        marks = [(mark.x, mark.y) for mark in operation.landmarks.values()]
        shown = np.concatenate(points) if points else np.array(marks or [(0.0, 0.0)])
        distances = np.hypot(*(shown - np.median(shown, axis=0)).T)
        shown = shown[distances < STRAY + 10 * np.quantile(distances, 0.9)]
        low, high = shown.min(axis=0), shown.max(axis=0)
        size = np.maximum(high - low, 1.0)
        self.scale = min((width * 0.85 - MARGIN) / size[0], (tallest - 2 * MARGIN) / size[1])
        self.height = max(round(size[1] * self.scale) + 2 * MARGIN, 240)
        self.detail = min(0.4 + len(shown) / 10_000, 3)  # the least bend that is drawn
        self.centre = (low + high) / 2
        self.labels: list[tuple[float, float, float]] = []  # left, right and baseline

    def svg(self) -> Markup:
        ground = [
            tag(
                "path",
                d=self._path(ring for rings in own[kind]["coordinates"] for ring in rings),
                class_=kind,
            )
            for own in self.ground
            for kind in ("covered", "gaps")
        ]
        people = list(self._people())  # first, so that their labels get the best places
        layers = ground, self._tracks(), self._landmarks(), people, self._scale_bar()
        return tag(
            "svg", *layers, viewBox=f"0 0 {self.width} {self.height}", role="img", aria_label="Map"
        )

    def _drawn(self, metres: Any) -> Floats:
        offsets = (np.asarray(metres) - self.centre) * (self.scale, -self.scale)
        return np.asarray(offsets + np.array([self.width, self.height]) / 2)

    def _path(self, lines: Iterable[Sequence[Any] | Floats]) -> str:
        """With no more detail than can be seen."""
        drawn = (shapely.LineString(self._drawn(line)) for line in lines if len(line) > 1)
        corners = (
            shapely.get_coordinates(line.simplify(self.detail, preserve_topology=False))
            for line in drawn
        )
        return "".join(
            "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in own.tolist())
            for own in corners
            if len(own)
        )

    def _tracks(self) -> Iterator[Markup]:
        colour_of = colours(self.operation)
        for name, pieces in self.tracks.items():
            path = self._path(self.places[rows] for rows in pieces)
            yield tag("path", tag("title", name), d=path, stroke=colour_of[name], class_="track")

    def _landmarks(self) -> Iterator[Markup]:
        marks = sorted(self.operation.landmarks.items(), key=lambda item: not item[1].outline)
        for number, (name, mark) in enumerate(marks):  # areas first, whose names must stay inside
            x, y = self._drawn((mark.x, mark.y)).round(1)
            if mark.outline or mark.line:
                corners = [*mark.outline, *mark.outline[:1]] or mark.line
                yield tag(
                    "path", d=self._path([corners]), class_="area" if mark.outline else "line"
                )
            else:
                yield tag("path", d=f"M{x},{y}m0,-7l6,11h-12z", class_="point")
            if number < MOST_NAMED:
                inset = 13 + LETTER * len(name) / 2 if mark.outline else 0  # an area's is centred
                yield from self._label(name, x - inset, y, "place")

    def _people(self) -> Iterator[Markup]:
        """Where each was last. Those with a standing alert are ringed, and always named."""
        alerts = self.operation.status.get("alerts", [])
        urgent = {name for alert in alerts if alert["urgency"] > 1 for name in alert["members"]}
        colour_of = colours(self.operation)
        for name in sorted(self.tracks, key=lambda name: name not in urgent):
            x, y = self._drawn(self.places[self.tracks[name][-1][-1]]).round(1)
            yield tag(
                "circle", tag("title", name), cx=x, cy=y, r=5, fill=colour_of[name], class_="last"
            )
            if name in urgent:
                yield tag("circle", cx=x, cy=y, r=11, class_="alert")
                yield from self._label(name, x, y, "alert")
        if list(self.operation.parties) == [NO_PARTY] and len(self.tracks) <= MOST_NAMED:
            for name in sorted(self.tracks.keys() - urgent):
                x, y = self._drawn(self.places[self.tracks[name][-1][-1]]).round(1)
                yield from self._label(name, x, y, "")

    def _label(self, text: str, x: float, y: float, kind: str) -> Iterator[Markup]:
        """Beside its point, on the nearest line that is free."""
        if not (0 < x < self.width and 0 < y < self.height):
            return
        text = text[:30]
        width = LETTER * len(text)
        left = x + 13 if x + 13 + width < self.width else x - 13 - width
        for step in 0, 1, -1, 2, -2, 3, -3:
            line = y + 5 + step * LINE
            if not any(
                a < left + width and left < b and abs(c - line) < LINE - 1
                for a, b, c in self.labels
            ):
                self.labels.append((left, left + width, line))
                yield tag("text", text, x=f"{left:.1f}", y=f"{line:.1f}", class_=kind)
                return

    def _scale_bar(self) -> list[Markup]:
        power = 10 ** np.floor(np.log10(self.width / 5 / self.scale))
        metres = max(n * power for n in (1, 2, 5) if n * power * self.scale <= self.width / 4.99)
        words = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
        bottom, up = self.height - 14, "N" if self.operation.recording.origin else "y"
        bar = f"M16,{bottom - 6}v6h{metres * self.scale:.1f}v-6"
        arrow = f"M{self.width - 24},58v-28m-5,8l5,-8l5,8"
        return [
            tag("path", d=bar + arrow, class_="scale"),
            tag("text", words, x=22, y=bottom - 7),
            tag("text", up, x=self.width - 24, y=24, text_anchor="middle"),
        ]
