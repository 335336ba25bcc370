"""What users name (files, frames, models, plans), opened and fitted to one another."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from host.errors import InputError
from host.formats import Reading, Source, read_landmarks, read_recording
from host.formats.output import PathLike
from host.formats.text import tidy
from host.recognition import runs
from host.recognition.model import Model, default_model, load
from host.recognition.options import Options
from host.recording import Labelling, Landmarks, Recording
from host.ticks import Event, Watcher

Places = PathLike | Mapping[str, Any]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Session:
    """A recording with all that is needed to recognise it, once: watchers keep state."""

    recording: Recording
    model: Model
    landmarks: Landmarks
    objects: tuple[str, ...]
    watchers: list[Watcher]

    @classmethod
    def of(
        cls,
        recording: Recording,
        model: Model | PathLike | None = None,
        landmarks: Places | None = None,
        objects: Sequence[str] = (),
        behaviours: PathLike | None = None,
        plan: PathLike | None = None,
        narrate: bool = False,
    ) -> "Session":
        """With `narrate` and no behaviours file, events tell the model's own behaviours."""
        if model is None:
            model = default_model(recording.origin is not None)
            log.info("Using the shipped model '%s'.", model)
        if not isinstance(model, Model):
            model = load(model)
        places = {} if landmarks is None else read_landmarks(landmarks, recording.origin)
        things = (*model.objects, *_names(objects))
        watchers: list[Watcher] = []
        if behaviours is not None or (narrate and model.behaviours):
            from host.behaviours.narrator import Narrator
            from host.behaviours.setting import suit

            if behaviours is None:
                watchers.append(Narrator(model.sensing.tick, None, places, model))
            else:
                written = suit(behaviours, recording, places, things)
                watchers.append(Narrator(model.sensing.tick, *written))
        if plan is not None:
            from host.plans.monitor import Monitor
            from host.plans.plan import read_plan

            watchers.append(Monitor(read_plan(plan, places, model.names, recording.squads)))
        return cls(recording, model, places, things, watchers)

    def recognise(
        self, options: Options, advance: Callable[[float], None] | None = None
    ) -> tuple[Labelling, list[Event]]:
        parts = self.recording, self.model, self.landmarks, options, self.watchers, self.objects
        return runs.recognise(*parts, advance)


def read_lessons(
    sources: "Source | Sequence[Source]",
    landmarks: Places | Sequence[Places] | None,
    objects: Sequence[str] | None,
    reading: Reading | None,
) -> tuple[list[Recording], list[Landmarks], tuple[str, ...]]:
    """Labelled recordings, the landmarks of each, and the names of objects."""
    each = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not each:
        raise InputError("give at least one recording")
    places = [landmarks] if isinstance(landmarks, str | os.PathLike | Mapping) else landmarks or []
    if len(places) not in (0, 1, len(each)):
        raise InputError(
            f"{len(places)} landmarks files for {len(each)} recordings: give one, or one for each"
        )
    recordings = [read_recording(source, reading, labels=True) for source in each]
    marks = [
        read_landmarks(places[index % len(places)], recording.origin) if places else {}
        for index, recording in enumerate(recordings)
    ]
    return recordings, marks, _names(objects or ())


def _names(objects: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(tidy, [objects] if isinstance(objects, str) else objects)))
