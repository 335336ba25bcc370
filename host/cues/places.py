"""Landmarks by the role that they play for a squad, so that a model carries over to a new site."""

from collections.abc import Iterable, Sequence

import numpy as np

from host.arrays import Floats
from host.errors import InputError
from host.recording import Landmarks

OWN, OTHER = "<own>_", "<other>_"
MOST_ROLES = 12


def shared_roles(sites: Sequence[tuple[Landmarks, Iterable[str]]]) -> tuple[str, ...]:
    """The roles that every squad has at every site. A site is its landmarks and its squads."""
    offers = []
    for landmarks, squads in sites:
        prefixes = {f"{squad}_" for squad in squads}
        for own in prefixes:
            roles = set()
            for name in landmarks:
                owner = max((p for p in prefixes if name.startswith(p)), key=len, default=None)
                side = OWN if owner == own else OTHER
                roles.add(name if owner is None else side + name.removeprefix(owner))
            offers.append(roles)
    shared = tuple(sorted(set.intersection(*offers))) if offers else ()
    if len(shared) > MOST_ROLES:
        raise InputError(
            f"a model can learn from {MOST_ROLES} landmarks at most, and was given {len(shared)}: "
            "train with a landmarks file that holds only those that bear on the labels"
        )
    return shared


def require(roles: Sequence[str], landmarks: Landmarks) -> None:
    """Refuse landmarks that could not fill the roles for any squad."""
    for role in roles:
        kind = role.removeprefix(OWN).removeprefix(OTHER)
        if kind == role and role not in landmarks:
            raise _missing(role)
        if kind != role and not any(name.endswith(f"_{kind}") for name in landmarks):
            raise _missing(f"<squad>_{kind}")


def name_of(role: str, landmarks: Landmarks, squad: str) -> str:
    """The name of the landmark that plays a role for a squad. There may be none by that name."""
    if role.startswith(OWN):
        return f"{squad}_{role.removeprefix(OWN)}"
    if role.startswith(OTHER):
        kind = role.removeprefix(OTHER)
        others = (n for n in landmarks if n.endswith(f"_{kind}") and n != f"{squad}_{kind}")
        return min(others, key=len, default=f"<another squad>_{kind}")
    return role


def locate(roles: Sequence[str], landmarks: Landmarks, squad: str) -> Floats:
    """Where each role lies for a squad, as [role, 2]."""
    names = [name_of(role, landmarks, squad) for role in roles]
    for role, name in zip(roles, names, strict=True):
        if not squad and role.startswith(OWN) and name not in landmarks:
            raise InputError(f"the model needs each subject's squad, to find its <squad>{name}")
        if name not in landmarks:
            raise _missing(name)
    return np.array([(landmarks[name].x, landmarks[name].y) for name in names]).reshape(-1, 2)


def _missing(name: str) -> InputError:
    return InputError(f"the model needs the landmark '{name}': give it with --landmarks FILE")
