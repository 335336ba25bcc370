"""A site's folder: its settings, secrets, model, landmarks and databases."""

import secrets
import shutil
import socket
import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import tomli_w

from host.errors import InputError
from host.formats.output import PathLike
from host.formats.projection import Origin
from host.formats.settings import parse_toml, read_toml
from host.live import clock
from host.live.settings import Secrets, Settings
from host.live.store.labels import Labels
from host.live.store.record import Record
from host.live.store.registry import Registry, Subject
from host.live.store.snapshots import Snapshots
from host.recording import Landmarks

if TYPE_CHECKING:
    from host.pipeline import Setup
    from host.plans.plan import Plan
    from host.recognition.model import Model

EVERYWHERE = ("0.0.0.0", "::")


class Site:
    """An open site, for one thread at a time. Other threads and processes open their own."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        if not (self.folder / "site.toml").is_file():
            raise InputError(f"{folder} is not a site: make one with teamcue init {folder}")
        self.settings = read_toml(self.folder / "site.toml", Settings)
        self.plan_path = self.folder / "plan.toml"
        self.record = Record(self.folder / "record.db")
        self.registry = Registry(self.record, self.settings.max_subjects, self._check_squad)
        self._models: dict[str, Model] = {}
        if self.settings.origin not in (None, self.origin):
            self._move_origin()

    @classmethod
    def create(
        cls,
        folder: PathLike,
        model: PathLike | None = None,
        landmarks: PathLike | None = None,
        plan: PathLike | None = None,
        **settings: Any,
    ) -> Self:
        """Make the folder, whole or not at all, with copies of the files. Port 0 is any free."""
        target = Path(folder).resolve()
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{folder} exists and is not empty: give a new folder")
        target.parent.mkdir(parents=True, exist_ok=True)
        if settings.get("port") == 0:
            settings["port"] = free_port()
        if landmarks and not settings.get("origin"):
            from host.formats import landmarks_origin

            settings["origin"] = landmarks_origin(landmarks)
        with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
            _draft(draft := Path(scratch), settings, model, landmarks, plan)
            target.mkdir(exist_ok=True)
            target.chmod(0o700)
            for file in draft.iterdir():
                file.chmod(0o600)
                file.rename(target / file.name)
        return cls(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.record.sql.close()

    def open_labels(self) -> Labels:
        return Labels(self.folder / "labels.db")

    @cached_property
    def secrets(self) -> Secrets:
        return read_toml(self.folder / "secrets.toml", Secrets)

    @property
    def viewer_token(self) -> str:
        return self.secrets.viewer_token

    @property
    def address(self) -> str:
        """Where a program on this machine reaches the host."""
        return "127.0.0.1" if self.settings.listen in EVERYWHERE else self.settings.listen

    def is_served(self) -> bool:
        """Whether anything listens on the site's port."""
        try:
            socket.create_connection((self.address, self.settings.port), 1).close()
        except OSError:
            return False
        return True

    @cached_property
    def url(self) -> str:
        """Where phones and viewers reach the host."""
        settings = self.settings
        if settings.public_url:
            return settings.public_url
        address = socket.gethostname() if settings.listen in EVERYWHERE else settings.listen
        name = f"[{address}]" if ":" in address else address
        return f"{'https' if settings.tls_key else 'http'}://{name}:{settings.port}"

    @property
    def page_url(self) -> str:
        return f"{self.url}/?token={self.viewer_token}"

    @property
    def origin(self) -> Origin | None:
        lat = self.record.fact("origin_lat")
        return None if lat is None else (lat, self.record.fact("origin_lon"))

    def place(self, lat: float, lon: float) -> Origin:
        """The origin, which is this point if the site has none yet."""
        with self.record.transaction():
            if self.origin is None:
                self.record.note(origin_lat=lat, origin_lon=lon)
            return self.origin or (lat, lon)

    def settle(self, on_earth: bool) -> "Model":
        """The model. A site that names none takes the shipped one that suits its first data."""
        from host.recognition.model import default_model

        with self.record.transaction():
            if self.record.fact("model") is None:
                self.record.note(model=default_model(on_earth))
        return self.model()

    @property
    def model_name(self) -> str:
        return self.file_or_name(self.settings.model or self.record.fact("model") or "field")

    def model(self) -> "Model":
        from host.recognition.model import load

        name = self.model_name
        if name not in self._models:
            self._models[name] = load(name)
        return self._models[name]

    def landmarks(self) -> Landmarks:
        from host.formats import read_landmarks

        name = self.settings.landmarks
        return read_landmarks(self.folder / name, self.origin) if name else {}

    def plan(self) -> "Plan | None":
        if not self.plan_path.exists():
            return None
        from host.plans.plan import read_plan

        return read_plan(self.plan_path, self.landmarks(), self.model().names)

    def setup(self) -> "Setup":
        from host.pipeline import Setup

        landmarks, behaviours = self.landmarks(), None
        if source := self.settings.behaviours:
            from host.behaviours.definitions import load
            from host.behaviours.setting import pitch_length

            behaviours = load(self.file_or_name(source), pitch_length(landmarks))
        return Setup(self.model(), landmarks, behaviours)

    def start_plan(self, at_ms: int | None = None) -> None:
        """Start the plan from scratch, by default at the present."""
        if self.plan() is None:
            raise InputError(f"there is no plan to start: write {self.plan_path}")
        with self.record.transaction():
            self.record.note(plan_start=clock.present(self.record) if at_ms is None else at_ms)

    def erase(self, name: str) -> int:
        """Delete a subject's positions and all that was made of them. Say how many there were."""
        erased = self.registry.erase(name, clock.now())
        with self.open_labels() as labels:
            with labels.transaction():
                labels.forget(self.record.span())
                labels.forget_events_of(self.registry.subject(name).name)
            labels.scrub()
        Snapshots(self.folder).delete()
        return erased

    def check(self) -> None:
        """Refuse a model, landmarks, plan and behaviours that do not go together."""
        landmarks = self.landmarks()
        if self.settings.model:
            from host.cues import places

            places.require(self.model().roles, landmarks)
        self.plan()
        if self.settings.behaviours:
            from host.pipeline import build_engine

            build_engine(self.setup())

    def own_files(self) -> list[Path]:
        return [*self.folder.glob("*.db*"), *self.folder.glob("*.toml")]

    def file_or_name(self, name: str) -> str:
        """The path of a file in the site, if there is one by this name."""
        return str(self.folder / name) if (self.folder / name).is_file() else name

    def _check_squad(self, subject: Subject) -> None:
        if self.settings.model and self.settings.landmarks and not subject.is_object:
            from host.cues import places

            if subject.name not in self.model().objects:
                places.locate(self.model().roles, self._landmarks, subject.squad)

    @cached_property
    def _landmarks(self) -> Landmarks:
        return self.landmarks()

    def _move_origin(self) -> None:
        has_boards = self.record.one("SELECT 1 FROM devices WHERE kind = 'board' AND NOT revoked")
        if self.origin and (self.record.span() or has_boards):
            raise InputError(
                f"{self.folder / 'site.toml'}: origin must stay {list(self.origin)}, "
                "since stored positions and deployed boards count from it"
            )
        lat, lon = self.settings.origin or (None, None)
        with self.record.transaction():
            self.record.note(origin_lat=lat, origin_lon=lon)


def _draft(
    folder: Path,
    given: dict[str, Any],
    model: PathLike | None,
    landmarks: PathLike | None,
    plan: PathLike | None,
) -> None:
    copies = {folder / "plan.toml": plan} if plan else {}
    if landmarks:
        given["landmarks"] = f"landmarks{Path(landmarks).suffix}"
        copies[folder / given["landmarks"]] = landmarks
    if model and Path(model).is_file():
        copies[folder / "model.json"], model = model, "model.json"
    given["model"] = model and str(model)
    for copy, original in copies.items():
        shutil.copyfile(original, copy)

    text = tomli_w.dumps({name: value for name, value in given.items() if value is not None})
    settings = parse_toml(text, Settings, "the options")
    (folder / "site.toml").write_text(settings.as_toml(), encoding="utf-8")
    (folder / "secrets.toml").write_text(f'viewer_token = "{secrets.token_hex(16)}"\n')
    Record.create(folder / "record.db")
    Labels.create(folder / "labels.db")
    try:
        with Site(folder) as site:
            site.check()
    except InputError as error:
        message = str(error)
        for copy, original in copies.items():
            message = message.replace(str(copy), str(original))
        raise InputError(message) from error


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
