"""Errors as JSON for the API, and as a page for people."""

from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from app.database import NotFoundError
from app.web.rendering import page
from app.wording import validation_errors
from ml.errors import InputError

API_PREFIX = "/api/v1"


def refusal(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    if request.scope["path"].startswith(API_PREFIX):
        return JSONResponse({"detail": message}, status, headers)
    response = page(request, "error.html", status=status, message=message)
    response.status_code = status
    response.headers.update(headers or {})
    return response


def _mistake(request: Request, error: InputError) -> Response:
    return refusal(request, 404 if isinstance(error, NotFoundError) else 400, str(error))


def _malformed(request: Request, error: RequestValidationError) -> Response:
    return refusal(request, 422, validation_errors(error.errors()))


def _http(request: Request, error: HTTPException) -> Response:
    return refusal(request, error.status_code, error.detail, error.headers)


HANDLERS: dict[Any, Any] = {
    InputError: _mistake,
    RequestValidationError: _malformed,
    HTTPException: _http,
}
