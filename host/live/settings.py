"""What a user sets in a site's `site.toml` and `secrets.toml`."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import tomli_w
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from host.formats.zones import find_zone
from host.page.tiles import tile_server
from host.recognition.options import Options


def _address(*schemes: str, needs_port: bool = False) -> AfterValidator:
    def check(url: str) -> str:
        parts = urlsplit(url)
        plain = parts.hostname and not (parts.query or parts.fragment or parts.username)
        if parts.scheme not in schemes or not plain or (parts.port is None and needs_port):
            form = " or ".join(f"{scheme}://HOST{':PORT' * needs_port}" for scheme in schemes)
            raise ValueError(f"should be {form}")
        return url.rstrip("/")

    return AfterValidator(check)


def _webhook(url: str) -> str:
    parts = urlsplit(url)
    is_plain = url.isascii() and url.isprintable() and " " not in url and not parts.username
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or parts.port == 0
        or not is_plain
    ):
        raise ValueError("should be https://HOST/PATH or http://HOST/PATH")
    return url


def _basemap(url: str) -> str:
    tile_server(url)
    return url


def _zone(name: str) -> str:
    find_zone(name)
    return name


def _on_earth(place: tuple[float, float]) -> tuple[float, float]:
    if abs(place[0]) > 90 or abs(place[1]) > 180:
        raise ValueError(f"{list(place)} is not a latitude (to 90) and then a longitude (to 180)")
    return place


def _setting(default: object, example: object, meaning: str, **limits: Any) -> Any:
    return Field(default, examples=[example], description=meaning, **limits)


Port = Annotated[int, Field(ge=1, le=65535)]
Origin = Annotated[tuple[float, float], AfterValidator(_on_earth)]


class Settings(BaseModel):
    """Files are named from the site's folder."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: str | None = _setting(
        None, "field", "walkers, field or a file. Unset, the first data picks: field for GPS"
    )
    landmarks: str | None = _setting(None, "landmarks.geojson", "JSON, GeoJSON, GPX or KML")
    behaviours: str | None = _setting(None, "people", "soccer, people or a file, to narrate")
    origin: Origin | None = _setting(
        None, [46.5, 7.9], "Latitude and longitude of (0, 0). Unset, the first GPS fix"
    )
    zone: Annotated[str, AfterValidator(_zone)] | None = _setting(
        None, "Europe/Zurich", "For times of day. Unset, this machine's"
    )
    lag: float | None = _setting(
        None, 30, "Seconds after which a label is settled. Unset, the model's own", ge=0, le=3600
    )
    decoder: Literal["viterbi", "window"] = _setting("viterbi", "viterbi", "Or window")
    window: float | None = _setting(
        None, 30, "Seconds each side of a centred window, which then sets the lag", ge=0, le=3600
    )
    lateness: float = _setting(2, 2, "Seconds that a tick waits for its positions", ge=0, le=600)
    listen: str = _setting("127.0.0.1", "0.0.0.0", "The address to listen on; 0.0.0.0 is all")
    port: Port = _setting(5055, 5055, "For both UDP and HTTP")
    public_url: Annotated[str, _address("https", "http")] | None = _setting(
        None, "https://team.example.org", "Where phones reach this host"
    )
    tls_certificate: str | None = _setting(None, "certificate.pem", "With tls_key, serve HTTPS")
    tls_key: str | None = _setting(None, "key.pem", "The certificate's private key")
    serial: str | None = _setting(None, "/dev/ttyUSB0", "A serial line or radio modem for boards")
    baud: int = _setting(9600, 9600, "Of the serial line", gt=0)
    tolerance: float = _setting(
        0, 2, "Metres of dead reckoning within which a board stays silent", ge=0, le=200
    )
    heartbeat: float = _setting(10, 10, "Seconds of such silence, at most", gt=0, le=60)
    every: int | None = _setting(
        None, 60, "Seconds between a board's frames. Unset, as it was deployed", ge=0, le=3600
    )
    mqtt: Annotated[str, _address("mqtts", "mqtt")] | None = _setting(
        None, "mqtts://broker.example.org", "A broker, for OwnTracks in and events out"
    )
    cot_port: Port | None = _setting(
        None, 8087, "Take Cursor-on-Target by TCP and UDP. It has no authentication"
    )
    cot_out: Annotated[str, _address("udp", "tcp", needs_port=True)] | None = _setting(
        None, "tcp://tak.example.org:8087", "Send teams as Cursor-on-Target, unencrypted"
    )
    webhook: Annotated[str, AfterValidator(_webhook)] | None = _setting(
        None, "https://chat.example.org/hooks/abc", "Each alert is posted here, as JSON"
    )
    basemap: Annotated[str, AfterValidator(_basemap)] | None = _setting(
        None, "https://tiles.example.org/{z}/{x}/{y}.png", "Its server learns where you look"
    )
    tiles: str | None = _setting(None, "map.mbtiles", "MBTiles or PMTiles, for a map offline")
    max_subjects: int = _setting(20_000, 20_000, "The most that can be enrolled", ge=1)

    @model_validator(mode="after")
    def _tls_is_whole(self) -> Self:
        if (self.tls_certificate is None) != (self.tls_key is None):
            raise ValueError("give both tls_certificate and tls_key, or neither")
        return self

    @model_validator(mode="after")
    def _window_fits(self) -> Self:
        Options(lag=self.lag or 0, window=self.window)
        return self

    def as_toml(self) -> str:
        """Every setting with its meaning. One that is not set is an example, commented out."""
        given = self.model_dump(exclude_unset=True, exclude_none=True)
        paragraphs = []
        for name, field in Settings.model_fields.items():
            value = given.get(name, (field.examples or [])[0])
            is_pair = isinstance(value, list | tuple)
            line = f"{name} = {list(value)}\n" if is_pair else tomli_w.dumps({name: value})
            paragraphs.append(f"# {field.description}\n{'' if name in given else '# '}{line}")
        return "\n".join(paragraphs)


class Secrets(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    viewer_token: str = Field(pattern=r"^[A-Za-z0-9_-]{16,}$")
    mqtt_user: str | None = None
    mqtt_password: str | None = None
