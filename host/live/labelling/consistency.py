"""Keeping `labels.db` in step with the record and the settings. What no longer fits is dropped,
and the labeller's next replay makes it again."""

import hashlib
import json
import sqlite3
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from host.live.site import Site
from host.live.store.history import ROW
from host.live.store.labels import Labels, Replaced
from host.live.store.record import FOREVER
from host.live.store.snapshots import Snapshots
from host.watching import Entry


def bring_in_step(site: Site, labels: Labels) -> None:
    """Afterwards, no row is of another record, model or origin, or of someone erased."""
    while True:
        with suppress(Replaced):
            _forget_the_erased(site, labels)
            _keep_tasks_done(site, labels)
            return _drop_what_is_outdated(site, labels)


def finish_erasing(site: Site) -> bool:
    """Leave no byte of those whom the record has erased. False if the disk does not allow it."""
    try:
        with site.open_labels() as labels:
            while True:
                with suppress(Replaced):
                    _forget_the_erased(site, labels)
                    return True
    except (OSError, sqlite3.OperationalError):
        return False


def _forget_the_erased(site: Site, labels: Labels) -> None:
    query = "SELECT number, erased_until, name FROM subjects WHERE erased_until > ? ORDER BY number"
    erased = site.record.sql.execute(query, (-FOREVER,)).fetchall()
    with labels.reading():
        known = json.loads(labels.facts.erased)
    if names := {name for number, until, name in erased if [number, until] not in known}:
        labels.forget(names, json.dumps([[number, until] for number, until, _ in erased]))


def _keep_tasks_done(site: Site, labels: Labels) -> None:
    """Tasks that format 1 had as done are closed in the record, so that no replay undoes them."""
    with labels.reading():
        done = json.loads(labels.facts.tasks_done)
    if done:
        by = {"who": "teamcue", "note": "done before the upgrade"}
        with site.record.transaction():
            site.record.add_entries(
                [Entry(time, "close", None, {"task": task, **by}) for task, time in done.items()]
            )
        with labels.writing():
            labels.facts.tasks_done = "{}"


def _drop_what_is_outdated(site: Site, labels: Labels) -> None:
    record, setup = site.record, site.setup()
    files = site.model_name, site.file_or_name(site.settings.behaviours or "")
    contents = [Path(name).read_bytes() if Path(name).is_file() else name for name in files]
    basis = _digest(version("teamcue"), ROW, contents, site.options(), setup.zone)
    with labels.reading():
        seen = labels.facts.mark
    (mark, earliest), closed = record.arrivals(seen), record.facts.closed

    with labels.writing():
        facts = labels.facts
        if facts.mark != seen:  # a labeller is at work, and will see to it
            return
        if facts.basis != basis or earliest == -FOREVER:
            labels.clear()
            facts.basis, facts.mark, facts.stale = basis, mark, -FOREVER
            facts.columns = json.dumps(setup.model.columns)
            facts.teams_final_until = labels.log.teams_told_until()
        if facts.is_lost:
            facts.is_lost, facts.done, facts.retold_until = False, closed, closed
        if facts.landmarks != (landmarks := _digest(setup.landmarks)):
            Snapshots(site.folder).discard_all()
            facts.landmarks, facts.stale = landmarks, -FOREVER
        if facts.done is None or closed is None:
            facts.done = facts.stale = facts.retold_until = None


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
