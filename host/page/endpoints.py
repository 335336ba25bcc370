"""Plain functions as routes: their query or body is checked, and they run in a worker thread."""

from collections.abc import Callable
from threading import Lock
from time import monotonic, thread_time
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from host.errors import InputError

MOST_BYTES = 2_000_000  # of a request's JSON
_REST = 10  # times its cost, for which an answer is shared
_LONGEST_REST = 1.0  # seconds

Seconds = Annotated[float, Field(gt=-1e13, lt=1e13)]
Value = TypeVar("Value")
Form = TypeVar("Form", bound=BaseModel)


class Nothing(BaseModel):
    pass


def get(path: str, form: type[Form], answer: Callable[[Form], Any]) -> Route:
    return Route(path, lambda request: response(answer(query(request, form))))


def post(path: str, form: type[Form], answer: Callable[[Form], Any]) -> Route:
    async def endpoint(request: Request) -> Response:
        asked = parse(await body(request), form)
        return response(await run_in_threadpool(answer, asked))

    return Route(path, endpoint, methods=["POST"])


def query(request: Request, form: type[Form]) -> Form:
    return parse(dict(request.query_params), form)


def parse(given: bytes | dict[str, str], form: type[Form]) -> Form:
    try:
        if isinstance(given, dict):
            return form.model_validate(given)
        return form.model_validate_json(given or b"{}")
    except ValidationError as error:
        fault = error.errors()[0]
        place, cause = " ".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{place}: {cause}" if place else cause) from error


async def body(request: Request, most: int = MOST_BYTES) -> bytes:
    received = bytearray()
    async for chunk in request.stream():
        received += chunk
        if len(received) > most:
            raise InputError(f"the request takes more than {most:,} bytes")
    return bytes(received)


class Shared(Generic[Value]):
    """An answer that all viewers get for a while: the longer, the more it cost to make."""

    def __init__(self, make: Callable[[], Value], least: float = 0) -> None:
        self._make, self._least, self._lock = make, least, Lock()
        self._made: tuple[Value, float] | None = None

    def __call__(self) -> Value:
        with self._lock:
            if self._made is None or monotonic() >= self._made[1]:
                began, value = thread_time(), self._make()
                rest = min(_REST * (thread_time() - began), _LONGEST_REST)
                self._made = value, monotonic() + max(rest, self._least)
            return self._made[0]


def document(html: str) -> Response:
    """A page to print, which may run no script and fetch nothing."""
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    return HTMLResponse(html, headers={"content-security-policy": policy})


def encoded(answer: Any) -> bytes:
    """JSON, with null for NaN."""
    return to_json(answer, inf_nan_mode="null")


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def response(answer: Any) -> Response:
    if isinstance(answer, Response):
        return answer
    content = answer if isinstance(answer, bytes) else encoded({} if answer is None else answer)
    return Response(content, media_type="application/json")
