"""The web application: its routes, its queue, and how a fault becomes a reply."""

import traceback
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any

from anyio import CapacityLimiter, to_thread
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dsmt.core.errors import DsmtError
from dsmt.core.progress import log
from dsmt.server import fields
from dsmt.server.access import check_key, check_sender
from dsmt.server.calls import Calls

Endpoint = Callable[[Request], Awaitable[Response]]
MAX_WAITING = 64  # requests in the queue for translating, and in that for learning
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_FILES = {
    "index.html": "text/html",
    "style.css": "text/css",
    "icon.svg": "image/svg+xml",
    **dict.fromkeys(["main.js", "sentence.js", "lesson.js", "common.js"], "text/javascript"),
}


def make_app(calls: Calls, key: str | None, jobs: int) -> Starlette:
    # Corrections are learnt one at a time, and translations do not wait for their disk writes.
    workers, learner = CapacityLimiter(jobs), CapacityLimiter(1)
    posts = {
        "/translate": _queued(calls.translate, fields.ToTranslate, key, workers),
        "/detect": _queued(calls.detect, fields.Texts, key, workers),
        "/sentences": _queued(calls.sentences, fields.ToSplit, key, workers),
        "/complete": _queued(calls.complete, fields.ToComplete, key, workers),
        "/suggest": _queued(calls.suggest, fields.ToLearn, key, learner),
        "/translate_file": _disabled("Files are not translated here. Use dsmt translate."),
    }
    if not calls.learns:
        posts["/suggest"] = _disabled("Suggestions are off. Start the server with --learn.")
    gets = {
        "/health": _constant(JSONResponse({"status": "ok"})),
        "/languages": _constant(JSONResponse(calls.languages())),
        "/frontend/settings": _constant(JSONResponse(calls.settings())),
    }
    for name, kind in _FILES.items():
        content = (files("dsmt.server") / "page" / name).read_bytes()
        gets[f"/{name.removesuffix('index.html')}"] = _constant(Response(content, media_type=kind))
    routes = [Route(path, _guarded(each, key), methods=["GET"]) for path, each in gets.items()]
    routes += [Route(path, _guarded(each, key), methods=["POST"]) for path, each in posts.items()]
    # Some clients post to /languages.
    routes.append(Route("/languages", _guarded(gets["/languages"], key), methods=["POST"]))
    app = Starlette(routes=routes, exception_handlers={HTTPException: _refusal})
    app.router.redirect_slashes = False
    return app


def _constant(response: Response) -> Endpoint:
    async def endpoint(_: Request) -> Response:
        return response

    return endpoint


def _disabled(reason: str) -> Endpoint:
    async def endpoint(_: Request) -> Response:
        raise HTTPException(403, reason)

    return endpoint


def _queued[Form: BaseModel](
    call: Callable[[Form], Any],
    form: type[Form],
    key: str | None,
    threads: CapacityLimiter,
) -> Endpoint:
    """Whatever can be refused is refused before it waits for a thread."""

    async def endpoint(request: Request) -> Response:
        given = await fields.read_fields(request)
        check_key(given, key)
        asked = fields.checked(form, given)
        if threads.statistics().tasks_waiting >= MAX_WAITING:
            raise HTTPException(429, "The server is busy. Try again.", {"Retry-After": "1"})
        async with threads:
            if await request.is_disconnected():
                raise HTTPException(408, "The client stopped waiting.")
            return JSONResponse(await to_thread.run_sync(call, asked, limiter=CapacityLimiter(1)))

    return endpoint


def _guarded(inner: Endpoint, key: str | None) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        try:
            check_sender(request, key)
            return await inner(request)
        except HTTPException:
            raise
        except DsmtError as error:
            raise HTTPException(400, str(error)) from None
        except Exception as error:  # its message is not logged, as it may quote the user's text
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error("%s failed with %s:\n%s", request.scope["path"], type(error).__name__, where)
            raise HTTPException(500, "dsmt has a fault. The server's log says where.") from None

    return endpoint


async def _refusal(_: Request, error: Any) -> Response:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
