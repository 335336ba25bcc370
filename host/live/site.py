"""A site's folder, open: its settings and record, and what it is watched with."""

from copy import copy
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from host.errors import InputError
from host.formats.output import PathLike
from host.formats.projection import Origin
from host.formats.settings import parse_toml, read_toml
from host.formats.text import read_document
from host.live import addresses, places
from host.live.creation import make_folder
from host.live.folder import is_hosted, write_durably
from host.live.settings import Secrets, Settings
from host.live.store.contacts import Contacts
from host.live.store.database import Damaged
from host.live.store.labels import Labels
from host.live.store.record import Record
from host.live.store.registry import Registry, Subject
from host.recognition.options import Options
from host.recording import Landmarks

if TYPE_CHECKING:
    from host.pipeline import Setup
    from host.recognition.model import Model


class Site:
    """For one thread at a time. Other processes open their own."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        if not (self.folder / "site.toml").is_file():
            raise InputError(f"{folder} is not a site: make one with teamcue init {folder}")
        self.settings = read_toml(self.folder / "site.toml", Settings)
        self.lateness = round(self.settings.lateness * 1000)
        self.plan_path, self.places_path = self.folder / "plan.toml", self.folder / "places.json"
        self._connect()
        self._models: dict[str, Model] = {}
        if self.settings.origin not in (None, self.origin):
            self.record.move_origin(self.settings.origin)

    def _connect(self) -> None:
        try:
            self.record = Record(self.folder / "record.db")
        except Damaged as error:
            raise Damaged(f"{error}: put a backup in with teamcue restore") from error
        self.registry = Registry(self.record, self.settings.max_subjects, self._check_squad)
        self.contacts = Contacts(self.record)

    def again(self) -> Self:
        """For another thread. It keeps these settings, whatever site.toml has become."""
        other = copy(self)
        other._connect()
        return other

    @classmethod
    def create(
        cls,
        folder: PathLike,
        model: PathLike | None = None,
        landmarks: PathLike | None = None,
        plan: PathLike | None = None,
        **settings: Any,
    ) -> Self:
        """Make a site, with copies of the files. Port 0 is any free."""

        def check(draft: Path) -> None:
            with cls(draft) as site:
                site.check()

        make_folder(Path(folder), model, landmarks, plan, settings, check)
        site = cls(folder)
        site.landmarks()  # for its warnings, which now name the file that stays
        return site

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.record.sql.close()

    def open_labels(self) -> Labels:
        return Labels.open(self.folder)

    @cached_property
    def secrets(self) -> Secrets:
        return read_toml(self.folder / "secrets.toml", Secrets)

    @property
    def viewer_token(self) -> str:
        return self.secrets.viewer_token

    @property
    def address(self) -> str:
        """Where a program on this machine reaches the host."""
        return addresses.local_address(self.settings)

    @cached_property
    def url(self) -> str:
        """Where phones and viewers reach the host."""
        return addresses.base_url(self.settings)

    def link(self, token: str) -> str:
        return f"{self.url}/?token={token}"

    @property
    def page_url(self) -> str:
        return self.link(self.viewer_token)

    def is_served(self) -> bool:
        return is_hosted(self.folder)

    @property
    def origin(self) -> Origin | None:
        return self.record.origin

    def place(self, lat: float, lon: float) -> Origin:
        """The origin, which is this point if the site has none yet."""
        with self.record.transaction():
            if self.origin is None:
                self.record.move_origin((lat, lon))
            return self.origin or (lat, lon)

    def pick_model(self, on_earth: bool) -> None:
        """A site that names no model takes the shipped one that suits its first data."""
        from host.recognition.model import default_model

        with self.record.transaction():
            if self.record.facts.model is None:
                self.record.facts.model = default_model(on_earth)
                self.record.facts.revision += 1

    def settle(self, on_earth: bool) -> "Model":
        self.pick_model(on_earth)
        return self.model()

    @property
    def model_name(self) -> str:
        return self.file_or_name(self.settings.model or self.record.facts.model or "field")

    def model(self) -> "Model":
        from host.recognition.model import load

        name = self.model_name
        if name not in self._models:
            self._models[name] = load(name)
        return self._models[name]

    def landmarks(self) -> Landmarks:
        name = self.settings.landmarks
        origin = self.origin
        own = _read_landmarks(self.folder / name, origin) if name else {}
        return places.changed(own, places.read_changes(self.places_path, origin))

    def setup(self) -> "Setup":
        from host.pipeline import Setup

        landmarks, behaviours = self.landmarks(), None
        if source := self.settings.behaviours:
            from host.behaviours.adapting import pitch_length
            from host.behaviours.definitions import load

            behaviours = load(self.file_or_name(source), pitch_length(landmarks))
        return Setup(self.model(), landmarks, behaviours, self.settings.zone)

    def options(self) -> Options:
        settings, lag = self.settings, self.settings.lag
        if lag is None:
            lag = self.model().lag if settings.window is None else 0
        # A board that is silent within its tolerance is still present.
        hold = 2.5 * settings.heartbeat if settings.tolerance else 0
        return Options(lag, settings.decoder, settings.window, hold=hold)

    def change_settings(self, **settings: Any) -> None:
        """Write those that are not None to site.toml, for the next to open it. Comments stay."""
        import tomlkit

        if given := {name: value for name, value in settings.items() if value is not None}:
            if self.is_served():
                raise InputError(f"{self.folder} is being served already: stop that host first")
            document = tomlkit.parse(read_document(path := self.folder / "site.toml"))
            document.update(given)
            self.settings = parse_toml(document.as_string(), Settings, "the options")
            self.check()
            write_durably(path, document.as_string().encode())

    def check(self) -> None:
        """Refuse a model, landmarks, plan and behaviours that do not go together."""
        landmarks = self.landmarks()
        if self.settings.model:
            from host.cues.places import require

            require(self.model().roles, landmarks)
        # Once a site is in use, a bad plan is only told, and must not keep its host down.
        if self.plan_path.exists() and self.record.first_time() is None:
            from host.plans.plan import read_plan

            read_plan(self.plan_path, landmarks, self.model().names)
        if self.settings.tiles:
            from host.page.tiles import open_tiles

            open_tiles(self.folder / self.settings.tiles)
        if self.settings.behaviours:
            from host.pipeline import build_engine

            build_engine(self.setup())

    def own_files(self) -> list[Path]:
        return [*self.folder.glob("*.db*"), *self.folder.glob("*.toml"), self.places_path]

    def file_or_name(self, name: str) -> str:
        """The path of a file in the site, if there is one by this name."""
        return str(self.folder / name) if (self.folder / name).is_file() else name

    def _check_squad(self, subject: Subject) -> None:
        if self.settings.model and self.settings.landmarks and not subject.is_object:
            from host.cues.places import locate

            if subject.name not in self.model().objects:
                locate(self.model().roles, self.landmarks(), subject.squad)


def _read_landmarks(path: Path, origin: Origin | None) -> Landmarks:
    version = path.stat().st_mtime_ns if path.exists() else None
    return _landmarks_of_version(path, origin, version)


@lru_cache(maxsize=4)
def _landmarks_of_version(path: Path, origin: Origin | None, _: int | None) -> Landmarks:
    """Read once, so that a large map is quick and its warnings are told once."""
    from host.formats import read_landmarks

    return read_landmarks(path, origin)
