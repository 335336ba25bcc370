"""Earlier formats of a model's file, brought up to the next. Each step works on the JSON."""

from collections.abc import Callable
from typing import Any


def _from_1(content: Any) -> None:
    """Stages have one name each, and what a classifier knows of chains is a part of its own."""
    model = content["Model"]
    stages = model["stages"]["map"]
    if "guess" in stages:
        names = {"guess": "activity", "activity": "activity in team"}
        stages = model["stages"]["map"] = {names.get(old, old): s for old, s in stages.items()}
    for stage in stages.values():
        ((kind, parts),) = stage.items()
        if kind != "Teammates":
            smoothing = parts.pop("smoothing")["Smoothing"]
            moved = ("transition", "start", "preference", "steadiness")
            chains = {name: parts.pop(name) for name in moved}
            chains |= {"changes": smoothing["transition"], "shares": smoothing["start"]}
            parts["chains"] = {"Chains": chains}
    model["lag"] = 10 * model["sensing"]["Sensing"]["tick"] / 1000


STEPS: dict[int, Callable[[Any], None]] = {1: _from_1}  # by the format that each starts from
