"""What a request is about, and what it carries."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from pilot.base.data import Data
from pilot.base.errors import UsageError
from pilot.ui.app import App
from pilot.ui.workspace import Workspace

Form = TypeVar("Form", bound=Data)
_MOST_MEGABYTES = 20


def workspace_of(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


def app_of(request: Request) -> App:
    return workspace_of(request).app(request.path_params["app"])


def address_of(request: Request, app: App) -> str:
    return f"{request.scope.get('app_root_path', request.scope['root_path'])}/apps/{app.key}"


async def body_of(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_MEGABYTES * 10**6:
            raise UsageError(f"That is larger than {_MOST_MEGABYTES} MB, which is the most that Pilot takes.")
    return bytes(body)


def action(shape: type[Form], act: Callable[[Request, Form], object]) -> Callable[[Request], Awaitable[Response]]:
    """An endpoint that is sent JSON of this shape, and replies with what `act` returns."""

    async def endpoint(request: Request) -> Response:
        try:
            form = shape.model_validate_json(await body_of(request))
        except ValidationError as error:
            # The error's own text would quote the input, which may be a key.
            first = error.errors()[0]
            raise UsageError(f"{'.'.join(map(str, first['loc'])) or 'The request'}: {first['msg']}.") from None
        return JSONResponse(await run_in_threadpool(act, request, form))

    return endpoint
