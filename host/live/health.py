"""Which parts of a running host have stopped, and the chores that are started again if they do."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

RESTART_AFTER = 2.0  # seconds
WELL_AFTER = 2.0  # seconds that a chore must run again, to count as working


class Health:
    """Any thread may report to it."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.say = say
        self._faults: dict[str, str] = {}

    def faults(self) -> list[str]:
        return [f"{part}: {cause}" for part, cause in self._faults.copy().items()]

    def failed(self, part: str, cause: object) -> None:
        if part not in self._faults:
            self.say(f"{part} has stopped: {cause}. It is being tried again.")
        self._faults[part] = str(cause)

    def works(self, part: str) -> None:
        if self._faults.pop(part, None) is not None:
            self.say(f"{part} works again.")

    async def keep_running(self, part: str, chore: Callable[[], Awaitable[None]]) -> None:
        while True:
            well = asyncio.get_running_loop().call_later(WELL_AFTER, self.works, part)
            try:
                return await chore()
            except Exception as error:
                if part not in self._faults and not isinstance(error, OSError | ValueError):
                    logging.getLogger(__name__).error("%s failed.", part, exc_info=error)
                self.failed(part, error)
            finally:
                well.cancel()
            await asyncio.sleep(RESTART_AFTER)
