"""Trackers through a simulated week, with every kind of fault once a day."""

from benchmarks.timing import table
from tests.support.hardware import FAULTS, START, World, endure

DAY = 86_400_000


def main(days: int = 7) -> None:
    calm = (DAY - sum(FAULTS.values())) // len(FAULTS)
    worlds = {"A board on Wi-Fi": World("wifi"), "Three on LoRa": World("lora", 3)}
    longest = [endure(world, days, calm) for world in worlds.values()]
    rows = ([fault, *(f"{one[fault]} s" for one in longest)] for fault in FAULTS)
    table("From the end of a fault until every board is back, at worst", ("Fault", *worlds), rows)
    for name, world in worlds.items():
        lasted = (world.channel.now - START) / DAY
        print(f"{name}: {lasted:.1f} days; no position was over {world.furthest:.1f} m out.")


if __name__ == "__main__":
    main()
