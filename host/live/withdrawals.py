"""Erasing people, and revoking and handing over their devices.

Each is also noted in `withdrawals.jsonl`, outside the record, so that putting an older record
back neither brings back someone who was erased nor lets a lost phone in again.
"""

import json
import sqlite3
from contextlib import suppress
from typing import Any

from host.errors import InputError
from host.live import clock, origin
from host.live.folder import write_durably
from host.live.site import Site
from host.live.store.registry import Device, Subject, key_digest


def revoke(site: Site, devices: list[Device]) -> int:
    """Say how many keys that was: a board also holds those of the objects that it reports."""
    with site.record.transaction():
        numbers = {device.number for device in devices}
        carried = [one for one in site.registry.boards() if _carrier(one) in numbers]
        revoked = {device.number: device for device in [*devices, *carried]}
        for number in revoked:
            site.registry.revoke(number)
        _note(site, [{"revoked": key_digest(device)} for device in revoked.values()])
    return len(revoked)


def _carrier(board: Device) -> int | None:
    return (board.deployment or {}).get("carrier")


def hand_over(site: Site, devices: list[Device], name: str) -> None:
    with site.record.transaction():
        name, now = site.registry.enrol(name).name, clock.site_now(site.record)
        for device in devices:
            site.registry.hand_over(device.number, name, now)
        _note(site, [{"handed": key_digest(one), "to": name, "time": now} for one in devices])


def erase(site: Site, name: str) -> int:
    """Delete a subject's history, and say how many positions it had. Then `finish_erasures`."""
    with site.record.transaction():
        subject = site.registry.subject(name)
        erased = _erase(site, subject, clock.site_now(site.record))
        _note(site, [{"erased": subject.name, "time": site.registry.erased_until(subject)}])
    return erased


def unfinished(site: Site) -> list[Subject]:
    """Those who are erased, but whose bytes may linger."""
    numbers = site.record.sql.execute("SELECT subject FROM erasures").fetchall()
    return [site.registry.numbered(number) for (number,) in numbers]


def finish_erasures(site: Site) -> bool:
    """Remove all that was made of erased people, and every byte that lingers. True if done."""
    record = site.record
    if not (subjects := unfinished(site)):
        return True
    from host.live.labelling.upkeep import finish_erasing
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
    if not (notes := _notes(site)):
        return
    registry = site.registry
    with site.record.transaction():
        devices = registry.by_key_digest()
        for note in notes:
            if "erased" in note:
                subject = registry.enrol(note["erased"])  # or a later namesake would be erased
                if registry.erased_until(subject) < note["time"]:
                    _erase(site, subject, note["time"])
            elif device := devices.get(note.get("revoked", "")):
                registry.revoke(device.number)
            elif device := devices.get(note.get("handed", "")):
                known = note["time"] in [one.since for one in registry.holders(device.number)]
                if not known:
                    registry.hand_over(device.number, registry.enrol(note["to"]).name, note["time"])


def _erase(site: Site, subject: Subject, time: int) -> int:
    origins = site.record.origins_at_fixes_of(subject.number)
    erased = site.registry.erase(subject, time)
    origin.drop_origins(site, origins)
    return erased


def _notes(site: Site) -> list[dict[str, Any]]:
    path = site.folder / "withdrawals.jsonl"
    try:
        with suppress(FileNotFoundError):
            return [json.loads(line) for line in path.read_bytes().splitlines()]
    except ValueError as error:
        raise InputError(f"{path} is damaged: restore it, or delete it") from error
    return []


def _note(site: Site, notes: list[dict[str, Any]]) -> None:
    lines = (json.dumps(note) + "\n" for note in [*_notes(site), *notes])
    write_durably(site.folder / "withdrawals.jsonl", "".join(lines).encode())
