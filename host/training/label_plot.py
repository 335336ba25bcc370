"""A picture of true and recognised labels over time."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from host.arrays import Ints
from host.errors import InputError
from host.formats.output import save_figure
from host.recording import Coded, Labelling, Recording

_SUBJECTS = 20
_COLUMNS = 1500
_COLOURS = np.array(
    [*matplotlib.color_sequences["tab10"][:7], *matplotlib.color_sequences["tab20b"][::2]]
)
_ALONE = (0.85, 0.85, 0.85)


def draw(labelling: Labelling, path: Path) -> None:
    """For the subjects seen most, a band of true labels with the recognised ones below it."""
    recording = labelling.recording
    columns = [column for column in labelling.labels if column in recording.labels]
    rows = np.bincount(recording.subject.codes)
    most = np.argsort(-rows, kind="stable")[: min(_SUBJECTS, np.count_nonzero(rows))]
    shown = sorted(most, key=lambda code: recording.subject.names[code])
    with matplotlib.rc_context({"text.parse_math": False}):
        height = max(len(columns), 1) * (1 + 0.25 * len(shown))
        figure = Figure((13, height), layout="constrained")
        if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
            raise InputError(f"{path}: a plot's name must end in .png, .svg or .pdf")
        figure.suptitle(f"{Path(recording.name).name}: true above, recognised below")
        for index, column in enumerate(columns):
            _panel(figure.add_subplot(len(columns), 1, index + 1), labelling, column, shown)
        save_figure(figure, path)


def _panel(axes: Axes, labelling: Labelling, column: str, shown: list[int]) -> None:
    recording = labelling.recording
    both = recording.labels[column], labelling.labels[column]
    if column == "team":
        shades = [_team_shades(recording, labels) for labels in both]
        axes.set_title("team: in the colour of its first member; grey is alone", loc="left")
    else:
        names = sorted({*both[0].names, *both[1].names})
        shades = [np.searchsorted(names, labels.text().astype(str)) for labels in both]
        patches = [Patch(color=_COLOURS[n % len(_COLOURS)]) for n in range(len(names))]
        axes.legend(patches, names, loc="upper left", bbox_to_anchor=(1, 1))
        axes.set_title(column, loc="left")

    times = np.linspace(recording.t.min(), recording.t.max(), _COLUMNS)
    image = np.ones((5 * len(shown), _COLUMNS, 3))
    for place, code in enumerate(shown):
        own = np.flatnonzero(recording.subject.codes == code)
        own = own[np.argsort(recording.t[own])]
        row = own[np.maximum(np.searchsorted(recording.t[own], times, "right") - 1, 0)]
        patience = 3 * np.median(np.diff(recording.t[own])) if len(own) > 1 else 1
        present = np.abs(times - recording.t[row]) <= patience
        for band, (labels, shade) in enumerate(zip(both, shades, strict=True)):
            colours = np.where(shade[row, None] < 0, _ALONE, _COLOURS[shade[row] % len(_COLOURS)])
            known = present & (labels.codes[row] >= 0)
            image[5 * place + 2 * band : 5 * place + 2 * band + 2, known] = colours[known]
    extent = 0, max(times[-1] - times[0], 1), len(shown), 0
    axes.imshow(image, aspect="auto", interpolation="nearest", extent=extent)
    axes.set_yticks(np.arange(len(shown)) + 0.4, [recording.subject.names[n] for n in shown])
    axes.set_xlabel("seconds")


def _team_shades(recording: Recording, teams: Coded) -> Ints:
    """Ids differ between the truth and a model, so a team goes by its first member."""
    moment = np.unique(recording.milliseconds, return_inverse=True)[1]
    team = np.unique(moment * (len(teams.names) + 1) + teams.codes + 1, return_inverse=True)[1]
    first = np.full(len(team), len(recording.subject.names))
    np.minimum.at(first, team, recording.subject.codes)
    return np.where(np.bincount(team)[team] > 1, first[team], -1)
