"""Making a site's folder, whole or not at all."""

import logging
import secrets
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w

from host.errors import InputError
from host.formats.output import PathLike
from host.formats.settings import parse_toml
from host.live.addresses import free_port
from host.live.folder import require_empty
from host.live.settings import Settings
from host.live.store.labels import Labels
from host.live.store.record import Record


def make_folder(
    folder: Path,
    model: PathLike | None,
    landmarks: PathLike | None,
    plan: PathLike | None,
    settings: dict[str, Any],
    check: Callable[[Path], None],
) -> None:
    """`check` is given a draft of the site, and may refuse it."""
    require_empty(folder)
    copies: dict[str, PathLike] = {"plan.toml": plan} if plan else {}  # by their new names
    if model and Path(model).is_file():
        copies["model.json"], model = model, "model.json"
    settings = settings | {"model": model and str(model)}
    if landmarks:
        from host.formats import landmarks_origin

        settings["landmarks"] = f"landmarks{Path(landmarks).suffix}"
        settings["origin"] = settings.get("origin") or landmarks_origin(landmarks)
        copies[settings["landmarks"]] = landmarks
    if settings.get("port") == 0:
        settings["port"] = free_port()

    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        _write(draft := Path(scratch), settings, copies)
        _check(draft, copies, check)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o700)
        for file in draft.iterdir():
            file.chmod(0o600)
            file.rename(folder / file.name)


def _write(draft: Path, given: dict[str, Any], copies: dict[str, PathLike]) -> None:
    for name, original in copies.items():
        shutil.copyfile(original, draft / name)
    text = tomli_w.dumps({name: value for name, value in given.items() if value is not None})
    settings = parse_toml(text, Settings, "the options")
    (draft / "site.toml").write_text(settings.as_toml(), encoding="utf-8")
    (draft / "secrets.toml").write_text(f'viewer_token = "{secrets.token_hex(16)}"\n')
    Record.create(draft / "record.db")
    Labels.create(draft / "labels.db")


def _check(draft: Path, copies: dict[str, PathLike], check: Callable[[Path], None]) -> None:
    """A refusal names the user's own file. Warnings wait until the site is in its place."""
    logging.disable(logging.WARNING)
    try:
        check(draft)
    except InputError as error:
        message = str(error)
        for name, original in copies.items():
            message = message.replace(str(draft / name), str(original))
        raise InputError(message) from error
    finally:
        logging.disable(logging.NOTSET)
