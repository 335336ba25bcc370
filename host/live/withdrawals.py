"""Erasing people, and revoking and handing over their devices.

Each is also noted in `withdrawals.jsonl`, outside the record, so that putting an older record
back neither brings back someone who was erased nor lets a lost phone in again.
"""

import json
import sqlite3
from typing import Any

from host.errors import InputError
from host.live import clock, origin
from host.live.folder import write_durably
from host.live.site import Site
from host.live.store.registry import Device, Subject, key_digest

FILE = "withdrawals.jsonl"
Note = dict[str, Any]


def revoke(site: Site, devices: list[Device]) -> int:
    """Say how many keys that was: a board also holds those of the objects that it reports."""
    digests = {key_digest(device) for device in with_objects(site, devices)}
    _withdraw(site, {"revoked": sorted(digests)})
    return len(digests)


def with_objects(site: Site, boards: list[Device]) -> list[Device]:
    """The boards, and the devices by which they report objects.

    Format 1 noted no carrier, but gave a board's objects the numbers that follow its own.
    """
    registry, found = site.registry, {board.number: board for board in boards}
    for device in sorted(registry.boards()):
        if device.deployment:
            is_carried = device.deployment.get("carrier") in found
        else:
            follows = device.number - 1 in found and found[device.number - 1].kind == "board"
            is_carried = follows and registry.holder(device.number).is_object
        if is_carried:
            found[device.number] = device
    return list(found.values())


def hand_over(site: Site, devices: list[Device], name: str) -> None:
    _withdraw(site, {"handed": [key_digest(device) for device in devices], "to": name})


def erase(site: Site, name: str) -> int:
    """Delete a subject's history, and say how many positions it had. Then `finish_erasures`."""
    return _withdraw(site, {"erased": site.registry.subject(name).name})


def unfinished(site: Site) -> list[Subject]:
    """Those who are erased, but whose bytes may linger."""
    numbers = site.record.sql.execute("SELECT subject FROM erasures").fetchall()
    return [site.registry.numbered(number) for (number,) in numbers]


def finish_erasures(site: Site) -> bool:
    """Remove all that was made of erased people, and every byte that lingers. True if done."""
    record = site.record
    if not (subjects := unfinished(site)):
        return True
    from host.live.labelling.consistency import finish_erasing
    from host.page.marks import Marks

    try:
        for subject in subjects:
            if (marks := site.folder / "marks.json").exists():
                Marks(marks).forget(subject.name)
        if not (finish_erasing(site) and record.scrub()):
            return False
        with record.transaction():
            numbers = [(subject.number,) for subject in subjects]
            record.sql.executemany("DELETE FROM erasures WHERE subject = ?", numbers)
    except (sqlite3.OperationalError, OSError):  # a full disk
        return False
    return True


def reapply(site: Site) -> None:
    """Do again whatever was withdrawn after this record was copied."""
    for note in _notes(site):
        if note["serial"] > site.record.facts.withdrawals:
            with site.record.transaction():
                _apply(site, note)


def _withdraw(site: Site, note: Note) -> int:
    reapply(site)
    record = site.record
    with record.transaction():
        note |= {"serial": record.facts.withdrawals + 1, "time": clock.site_now(record)}
        erased = _apply(site, note)
    # Only now: a note that the record never took would later erase what has come since.
    with record.transaction():  # as a lock
        lines = (json.dumps(one) + "\n" for one in [*_notes(site), note])
        write_durably(site.folder / FILE, "".join(lines).encode())
    return erased


def _apply(site: Site, note: Note) -> int:
    """Say how many positions were erased."""
    registry = site.registry
    site.record.facts.withdrawals = note["serial"]
    if "erased" in note:
        if (subject := registry.find(note["erased"])) is None:
            return 0
        origins = site.record.origins_at_fixes_of(subject.number)
        erased = registry.erase(subject, note["time"])
        origin.drop_origins(site, origins)
        return erased
    for digest, device in registry.by_key_digest().items():
        if digest in note.get("revoked", ()):
            registry.revoke(device.number)
        elif digest in note.get("handed", ()):
            registry.hand_over(device.number, registry.enrol(note["to"]).name, note["time"])
    return 0


def _notes(site: Site) -> list[Note]:
    path = site.folder / FILE
    try:
        return (
            [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
        )
    except ValueError as error:
        raise InputError(f"{path} is damaged: restore it, or delete it") from error
