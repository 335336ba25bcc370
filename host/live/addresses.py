"""Where a host is reached, from this machine and from phones."""

import socket
from ipaddress import ip_address

from host.live.settings import Settings

EVERYWHERE = ("0.0.0.0", "::")
LOOPBACK = ("127.0.0.1", "::1", "localhost")
# Interfaces of containers, virtual machines and tunnels, which no phone nearby is on.
_VIRTUAL = ("docker", "br-", "veth", "virbr", "vbox", "vmnet", "lxc", "tun", "utun", "wg", "tail")


def local_address(settings: Settings) -> str:
    return "127.0.0.1" if settings.listen in EVERYWHERE else settings.listen


def base_url(settings: Settings) -> str:
    if settings.public_url:
        return settings.public_url
    address = settings.listen
    if address in EVERYWHERE:
        address = next(iter(network_addresses()), "127.0.0.1")
    name = f"[{address}]" if ":" in address else address
    return f"{'https' if settings.tls_key else 'http'}://{name}:{settings.port}"


def network_addresses() -> list[str]:
    """This machine's own, the likeliest first. It needs no route to the internet."""
    import ifaddr

    ranked = []
    for adapter in ifaddr.get_adapters():
        for address in (ip_address(one.ip) for one in adapter.ips if isinstance(one.ip, str)):
            if not (address.is_loopback or address.is_link_local):
                is_virtual = adapter.name.startswith(_VIRTUAL)
                is_wired = not adapter.name.startswith("wl")
                ranked.append((is_virtual, not address.is_private, is_wired, str(address)))
    return [rank[-1] for rank in sorted(ranked)]


def advice(settings: Settings) -> list[str]:
    """What stands between the host's address and a safe phone."""
    found = []
    if not settings.public_url and settings.listen in LOOPBACK:
        return [
            "Only this machine reaches the host. For phones, use teamcue start --lan,"
            " or set listen or public_url in site.toml."
        ]
    if not settings.public_url and settings.listen in EVERYWHERE:
        addresses = network_addresses()
        if not addresses:
            found.append("This machine is on no network, so no phone can reach it.")
        elif len(addresses) > 1:
            found.append(
                f"The codes use {addresses[0]}. If phones are on the network of"
                f" {' or '.join(addresses[1:])}, set public_url in site.toml."
            )
    if not base_url(settings).startswith("https:"):
        found.append(
            "These addresses are not encrypted: use them only on a network that you trust."
        )
        found.append("OwnTracks on iOS needs HTTPS. On an iPhone, use Traccar Client.")
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
