"""The tokens that open the page. All follow from the coordinator's, so changing it changes all."""

import hmac

from host.live.site import Site
from host.live.store.registry import Device
from host.page.actions import Viewer


def observer_token(site: Site) -> str:
    return _derived(site, b"observer")


def member_token(site: Site, phone: Device) -> str:
    """It goes with the phone when that is revoked or handed over, but cannot speak as the phone."""
    return f"{phone.number}-{_derived(site, b'member ' + phone.key)}"


def identify(site: Site, token: str) -> Viewer | None:
    def equals(right: str) -> bool:
        return hmac.compare_digest(token.encode(errors="replace"), right.encode())

    if equals(site.viewer_token):
        return Viewer("coordinator")
    if equals(observer_token(site)):
        return Viewer("observer")
    number = token.partition("-")[0]
    phone = (
        site.registry.by_number(int(number)) if number.isdecimal() and len(number) < 10 else None
    )
    if phone and phone.kind == "phone" and equals(member_token(site, phone)):
        return Viewer("member", site.registry.holder(phone.number).name)
    return None


def _derived(site: Site, purpose: bytes) -> str:
    return hmac.digest(site.viewer_token.encode(), purpose, "sha256").hex()[:32]
