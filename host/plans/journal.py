"""The monitor's voice: events, and deviations that are told once and once more when they clear."""

from typing import Any

from host.watching import Event


class Journal:
    """A deviation is known by its cause and by the task or subject that it is about."""

    state = ("suspicions", "standing")

    def __init__(self) -> None:
        self.now = 0.0  # seconds
        self.events: list[Event] = []
        self.suspicions: dict[str, float] = {}
        self.standing: dict[str, dict[str, Any]] = {}

    def tell(self, kind: str, text: str, task: str | None = None, **details: Any) -> None:
        self.events.append(Event(self.now, kind, text, {"task": task, **details}))

    def weigh(self, cause: str, about: str, seconds: float, needed: float) -> float:
        """Add seconds of evidence, for or against. The result is 1 when proven, 0 when refuted."""
        key = f"{cause} {about}"
        level = min(self.suspicions.pop(key, 0) + seconds, needed)
        if level > 0:
            self.suspicions[key] = level
        return max(level / needed, 0)

    def forget(self, cause: str, about: str) -> None:
        self.suspicions.pop(f"{cause} {about}", None)

    def stands(self, cause: str, about: str) -> bool:
        return f"{cause} {about}" in self.standing

    def report(self, cause: str, about: str, text: str, task: str | None, **details: Any) -> None:
        if not self.stands(cause, about):
            self.tell("deviation", text, task, cause=cause, **details)
            self.standing[f"{cause} {about}"] = self.events[-1].as_json()

    def clear(self, cause: str, about: str, text: str) -> None:
        self.forget(cause, about)
        if reported := self.standing.pop(f"{cause} {about}", None):
            details = {
                key: reported[key] for key in ("task", "cause", "subject") if key in reported
            }
            self.tell("deviation_cleared", text, **details)


def listing(names: list[str]) -> str:
    """Such as "a, b and c", or "a, b, c and 9 others"."""
    if len(names) > 5:
        names = [*names[:3], f"{len(names) - 3} others"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
