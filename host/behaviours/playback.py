"""A recording through a narrator alone: fixes, frames and ticks, with no labels in between."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from host.behaviours.definitions import Definitions
from host.behaviours.narrator import Narrator
from host.behaviours.setting import suit
from host.cues.resample import Resampler
from host.cues.sensing import Sensing
from host.errors import InputError
from host.formats import read_landmarks
from host.formats.output import PathLike
from host.formats.text import tidy
from host.pipeline import enrol_all, require_objects
from host.recognition.model import Model, load
from host.recording import Landmarks, Recording
from host.ticks import Poses, Roster
from host.watching import Event

_FIXES_A_BLOCK = 20_000


@dataclass(frozen=True)
class Playback:
    recording: Recording
    sensing: Sensing
    roster: Roster
    definitions: Definitions | None
    landmarks: Landmarks
    model: Model | None

    @classmethod
    def of(
        cls,
        recording: Recording,
        behaviours: PathLike | None = None,
        model: Model | PathLike | None = None,
        landmarks: PathLike | None = None,
        objects: Sequence[str] = (),
        field: float | None = None,
    ) -> "Playback":
        """Without a model, ticks follow the recording's own rate."""
        places = read_landmarks(landmarks, recording.origin) if landmarks else {}
        things = [*map(tidy, objects)]
        if model is not None:
            model = model if isinstance(model, Model) else load(model)
            things += model.objects
        require_objects(recording, things)
        definitions = None
        if behaviours or not model:
            definitions, places = suit(behaviours, recording, places, things, field)
        roster = Roster()
        enrol_all(recording, roster.enrol, things)
        sensing = model.sensing if model else Sensing.learn([recording])
        return cls(recording, sensing, roster, definitions, places, model)

    def narrator(self) -> Narrator:
        return Narrator(self.sensing.tick, self.definitions, self.landmarks, self.model)

    def events(self, subject: str | None = None, behaviour: str | None = None) -> list[Event]:
        narrator = self.narrator()
        names = dict.fromkeys(bank.table["name"] for bank in narrator.banks)
        if subject is not None and subject not in self.roster.numbers:
            raise InputError(f"{self.recording.name} has no subject '{subject}'")
        if behaviour is not None and behaviour not in names:
            raise InputError(f"'{behaviour}' is not one of the behaviours: {', '.join(names)}")
        return [
            event
            for poses, until in self.blocks()
            for event in narrator.follow(poses, self.roster, until)
            if subject in (None, event.details["subject"])
            and behaviour in (None, event.details["behaviour"])
        ]

    def blocks(self) -> Iterator[tuple[Poses, int]]:
        """Whole ticks as the engine would make them, and the time up to which they are complete."""
        resampler = Resampler(self.sensing)
        numbers = np.array([self.roster.numbers[name] for name in self.recording.subject.names])
        order = np.argsort(self.recording.t, kind="stable")
        for begin in range(0, len(order), _FIXES_A_BLOCK):
            block = self.recording[order[begin : begin + _FIXES_A_BLOCK]].positions(numbers)
            resampler.add(block)
            yield resampler.close(int(block.time[-1]) - 1), resampler.closed
        yield resampler.close(resampler.horizon), resampler.closed
