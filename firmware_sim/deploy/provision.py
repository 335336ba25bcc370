"""From a site and a subject to a device: check that it fits, issue its keys, and install it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from urllib.parse import urlsplit

from firmware_sim.boards import Board, find_board, recognise_board
from firmware_sim.budgets import judge
from firmware_sim.deploy import install
from firmware_sim.deploy.bundle import Configuration
from firmware_sim.interpreter import Endless
from firmware_sim.measure import Oversized, measure
from firmware_sim.walks import made_up_walk
from host.behaviours import adapting, definitions, tables
from host.errors import InputError
from host.live.addresses import EVERYWHERE
from host.live.site import Site
from host.live.store.registry import Device
from host.live.withdrawals import with_objects

log = logging.getLogger(__name__)
Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]
_FIXES, _STEPS = 90, 2000  # of the check that it fits
_CAUTIOUS_BOARD = "pico-w"  # the slowest


class Unfit(Exception):
    """A check that the board failed."""


@dataclass(frozen=True)
class Order:
    """What the user asked for."""

    subject: str
    squad: str | None = None
    objects: Sequence[str] = ()
    library: bool = False
    board: str | None = None
    link: str | None = None
    host: str | None = None
    wifi: tuple[str, str] | None = None
    gps_baud: int | None = None
    behaviours: str | None = None
    module: Path | None = None
    battery: bool = False
    replace_main: bool = False


def to_board(site: Site, order: Order, port: str, progress: Progress) -> None:
    with install.connected(port) as connection:
        traits = connection.traits()
        if order.behaviours and not traits.has_ulab:
            raise Unfit(
                "this board's MicroPython has no ulab, which behaviours need: flash one that has, "
                "or leave them to the host"
            )
        if not (order.library or order.replace_main) and connection.has_own_main():
            raise InputError(
                "the board has a main.py of its own: keep it with --library, or give --replace-main"
            )
        board = _board(order, recognise_board(traits.machine))
        board = board.model_copy(update={"heap": min(board.heap, traits.heap)})
        needs_wifi = board.link.name == "wifi" and not (order.library or traits.is_computer)
        if board.link.name == "wifi" and not traits.has_wifi and (needs_wifi or order.wifi):
            raise InputError("this board has no Wi-Fi: a modem on its UART needs --link serial")
        if needs_wifi and not order.wifi:
            raise InputError("name the network that the board is to join, with --wifi NAME")
        configuration = _configure(site, order, board, is_remote=needs_wifi or bool(order.wifi))
        with (
            _new_keys(site, order, configuration) as keys,
            progress("Copying") as advance,
        ):
            files = configuration.files(keys)
            try:
                connection.install(files, lambda: advance(1 / len(files)))
            except install.BadCopy as error:
                raise Unfit(f"{error} read back wrong, so nothing was replaced") from error


def to_folder(site: Site, order: Order, folder: Path) -> None:
    install.check_folder(folder)
    board = _board(order, None)
    configuration = _configure(site, order, board, is_remote=bool(order.wifi))
    if board.link.name == "wifi" and not order.wifi:
        log.warning("With no --wifi, the board must join its network by itself, as in boot.py.")
    with _new_keys(site, order, configuration) as keys:
        install.write_folder(configuration.files(keys), folder)


def _board(order: Order, recognised: str | None) -> Board:
    if not (order.board or recognised):
        log.warning("Taking the pins and speed of a %s; --board names another.", _CAUTIOUS_BOARD)
    board = find_board(order.board or recognised or _CAUTIOUS_BOARD).on(order.link)
    if board.gps and order.gps_baud:
        gps = board.gps.model_copy(update={"baudrate": order.gps_baud})
        board = board.model_copy(update={"gps": gps})
    if not (board.gps or order.library):
        raise InputError(f"{board.name} has no UART for a GPS receiver, so it needs --library")
    if order.battery and (order.library or board.pins.battery is None):
        raise InputError("--battery needs a GPS tracker whose board has a `battery` pin")
    if order.objects and not order.library:
        raise InputError("a GPS tracker has no way to see an object: --object needs --library")
    if not (board.modem or order.library or board.link.name == "wifi"):
        raise InputError(f"{board.name} has no `modem` UART for its link")
    return board


def _configure(site: Site, order: Order, board: Board, is_remote: bool) -> Configuration:
    """A configuration that has been shown to fit."""
    settings = site.settings
    if not (order.library or site.origin):
        raise InputError(
            f"a GPS board needs the site's origin: set origin = [LAT, LON] in "
            f"{site.folder / 'site.toml'}"
        )
    if board.link.name != "wifi" and not settings.serial:
        log.warning("The host will not hear this board until `serial` is set in site.toml.")
    sensing = site.settle(on_earth=site.origin is not None).sensing
    origin = None if order.library else site.origin
    configuration = Configuration(board, sensing, origin, settings.tolerance, settings.heartbeat)
    configuration = replace(
        configuration, every=settings.every, module=order.module, has_battery=order.battery
    )
    if board.link.name == "wifi":
        address = _host(site, order, is_remote), settings.port
        configuration = replace(configuration, address=address, wifi=order.wifi)
    if order.behaviours:
        landmarks = site.landmarks()
        wanted = definitions.load(order.behaviours).on_field(adapting.pitch_length(landmarks))
        known = {subject.name: subject.squad for subject in site.registry.subjects()}
        squad = order.squad or known.get(order.subject, "")
        onboard = tables.onboard_settings(wanted, configuration.fix_interval, landmarks, squad)
        configuration = replace(configuration, behaviours=onboard)

    try:
        walk = made_up_walk(configuration.fix_interval)[:_FIXES]
        measures = measure(configuration, walk, _STEPS, len(order.objects))
    except (Endless, Oversized) as error:
        raise Unfit(f"{order.module}: {error}") from error
    for budget, fault in judge(configuration, measures).broken.items():
        raise Unfit(f"the {budget} budget of {board.name} is broken: {fault}")
    return configuration


def _host(site: Site, order: Order, is_remote: bool) -> str:
    listen = site.settings.listen
    if _is_loopback(listen) and (is_remote or not _is_loopback(order.host or listen)):
        raise InputError(
            f'no board can reach a host on {listen}: set listen = "0.0.0.0" in site.toml, '
            "and give this computer's address with --host"
        )
    if order.host and is_remote and _is_loopback(order.host):
        raise InputError(f"to a board, {order.host} is itself: give this computer's address")
    if order.host or listen not in EVERYWHERE:
        return order.host or listen
    if public := urlsplit(site.settings.public_url or "").hostname:
        return public
    raise InputError("give the address at which the board can reach this computer, with --host")


def _is_loopback(address: str) -> bool:
    return address.startswith("127.") or address in ("localhost", "::1")


@contextmanager
def _new_keys(
    site: Site, order: Order, configuration: Configuration
) -> Iterator[dict[str, tuple[int, bytes, int]]]:
    """Keys that replace the subject's earlier boards' if all goes well, and are void if not."""
    registry, link, unit = site.registry, configuration.board.link, configuration.sensing.unit
    with registry.record.transaction():
        subject = registry.enrol(order.subject, order.squad).name
        for name in order.objects:
            if any(s.name == name and not s.is_object for s in registry.subjects()):
                raise InputError(f"{name!r} is enrolled as a subject, not as an object")
        objects = {name: registry.enrol(name, is_object=True).name for name in order.objects}
        retired = with_objects(site, registry.boards(subject))
        turns = _free_turns(site, retired, 1 + len(objects), configuration)
        devices: dict[str, Device] = {}
        for (name, holder), turn in zip(({"": subject} | objects).items(), turns, strict=True):
            deployment = {"turn": turn, "slot": link.slot_ms, "radio": link.radio}
            deployment["carrier"] = devices[""].number if name else None
            devices[name] = registry.issue_board(holder, unit, deployment)
    try:
        keys = zip(devices.items(), turns, strict=True)
        yield {name: (device.number, device.key, turn) for (name, device), turn in keys}
    except BaseException:
        retired = list(devices.values())
        raise
    finally:
        for device in retired:
            registry.revoke(device.number)
    if retired:
        log.warning("The keys of the earlier board of %s are now revoked.", subject)


def _free_turns(
    site: Site, retired: list[Device], wanted: int, configuration: Configuration
) -> list[int]:
    """The first turns on the shared channel that no other board has."""
    slot = configuration.board.link.slot_ms
    if not slot:
        return [0] * wanted
    others = [board.deployment for board in site.registry.boards() if board not in retired]
    sharing = [one for one in others if one and one.get("slot")]
    if any(one["slot"] != slot for one in sharing):
        raise InputError("the site's other boards share a different radio: give all the same link")
    taken = {one["turn"] for one in sharing}
    turns = list(islice((turn for turn in count() if turn not in taken), wanted))
    if fault := configuration.crowding(turns[-1] + 1):
        raise Unfit(f"{fault}: set `every` in {site.folder / 'site.toml'}")
    return turns
