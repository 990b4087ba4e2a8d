"""Errors as JSON for the API, and as a page for people."""

import errno
import logging
from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import DataError, OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from app.accounts.passwords import TooManyGuessesError
from app.database import NotFoundError
from app.web.rendering import page
from app.wording import validation_errors
from ml.errors import InputError

API_PREFIX = "/api/v1"

log = logging.getLogger(__name__)


def refusal(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    if request.scope["path"].startswith(API_PREFIX):
        return JSONResponse({"detail": message}, status, headers)
    if status == 401:
        is_page = request.method == "GET" and "token" not in request.query_params
        here = request.scope["path"] + (f"?{request.url.query}" if request.url.query else "")
        error = None if is_page else message
        response = page(request, "accounts/sign_in.html", name="", next=here * is_page, error=error)
    else:
        response = page(request, "error.html", status=status, message=message)
    response.status_code = status
    response.headers.update(headers or {})
    return response


def status_of(error: InputError) -> int:
    return {NotFoundError: 404, TooManyGuessesError: 429}.get(type(error), 400)


def unavailable(request: Request, error: OperationalError) -> Response:
    log.warning("The database failed: %s", error.orig)
    message = "The database is not answering, or its disk is full. Try again in a moment."
    return refusal(request, 503, message, {"Retry-After": "1"})


def _mistake(request: Request, error: InputError) -> Response:
    return refusal(request, status_of(error), str(error))


def _unstorable(request: Request, _error: Exception) -> Response:
    return refusal(request, 400, "A number is too large, or a text holds an invalid character.")


def _no_room(request: Request, error: OSError) -> Response:
    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
        raise error
    return refusal(request, 507, "The server's disk is full. Nothing was stored.")


def _malformed(request: Request, error: RequestValidationError) -> Response:
    return refusal(request, 422, validation_errors(error.errors()))


def _http(request: Request, error: HTTPException) -> Response:
    return refusal(request, error.status_code, error.detail, error.headers)


HANDLERS: dict[Any, Any] = {
    InputError: _mistake,
    RequestValidationError: _malformed,
    HTTPException: _http,
    OperationalError: unavailable,
    DataError: _unstorable,
    UnicodeEncodeError: _unstorable,
    OSError: _no_room,
}
