"""The ISIC Archive's API, version 2."""

import email.utils
import itertools
from collections.abc import Iterator
from typing import Any, Self

import tenacity
from pydantic import AliasPath, BaseModel, Field, ValidationError
lazy import httpx2

from app.database import now
from app.datasets.archive.selection import Selection
from app.datasets.importing import limits
from ml.errors import InputError

PAGE_SIZE = 100
_TIMEOUT_SECONDS = 30
_BACK_OFF = tenacity.wait_exponential_jitter(multiplier=0.2, max=20, jitter=0.2)


class UnreachableError(InputError):
    """Trying later may help."""


class Size(BaseModel):
    images: int
    bytes: int | None
    is_estimate: bool
    """For a random draw, which goes by the mean image."""
    collection: str | None


class Entry(BaseModel):
    isic_id: str | None = None
    copyright_license: str | None = None
    attribution: str | None = None
    url: str | None = Field(None, validation_alias=AliasPath("files", "full", "url"))
    metadata: dict[str, dict[str, Any] | None] | None = None
    model_config = {"populate_by_name": True}


class _Page(BaseModel):
    results: list[Entry]
    count: int | None = None
    next: str | None = None


class _Bytes(BaseModel):
    size: int | None = None


class _Collection(BaseModel):
    name: str | None = None


class _BusyError(Exception):
    def __init__(self, status: int, retry_after: str) -> None:
        super().__init__(f"it answered {status}")
        self.seconds = _seconds_in(retry_after)


class Archive:
    def __init__(self, url: str, tries: int = 8) -> None:
        self._http = httpx2.Client(base_url=url, timeout=_TIMEOUT_SECONDS, follow_redirects=True)
        self._tries = tries

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def size(self, wanted: Selection) -> Size:
        size = Size(images=0, bytes=0, is_estimate=False, collection=None)
        if wanted.collection:
            size.collection = self._read(_Collection, f"collections/{wanted.collection}/").name
        for search in wanted.searches():
            found = self._read(_Page, "images/search/", search | {"limit": "1"}).count
            found = sum(1 for _ in self.entries(search)) if found is None else found
            taken = min(found, wanted.most or found)
            whole = self._read(_Bytes, "images/search/size/", search).size
            size.images += taken
            size.is_estimate |= taken < found
            if whole is None or size.bytes is None:
                size.bytes = None
            else:
                size.bytes += whole * taken // max(found, 1)
        if not size.images:
            raise InputError("The ISIC Archive has no such images.")
        limits.check_totals("This download", size.images, size.bytes or 0)
        return size

    def entries(self, search: dict[str, str]) -> Iterator[Entry]:
        page = self._read(_Page, "images/search/", search | {"limit": str(PAGE_SIZE)})
        for pages in itertools.count(1):
            limits.check_totals("This download", max(page.count or 0, pages * PAGE_SIZE), 0)
            yield from page.results
            if not (page.next and page.results):
                return
            page = self._read(_Page, page.next)

    def fetch(self, url: str, params: dict[str, str] | None = None) -> bytes:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((_BusyError, httpx2.TransportError)),
            wait=_pause,
            stop=tenacity.stop_after_attempt(self._tries)
            | tenacity.stop_before_delay(self._tries * _TIMEOUT_SECONDS),
            reraise=True,
        )
        try:
            return retrying(self._get, url, params)
        except (_BusyError, httpx2.TransportError) as error:
            cause = str(error) or type(error).__name__
            raise UnreachableError(f"The ISIC Archive cannot be reached ({cause}).") from error
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise InputError(f"The ISIC Archive's answer cannot be followed ({error}).") from error

    def _get(self, url: str, params: dict[str, str] | None) -> bytes:
        with self._http.stream("GET", url, params=params) as response:
            status, content = response.status_code, bytearray()
            if status == 429 or response.is_server_error:
                raise _BusyError(status, response.headers.get("retry-after", ""))
            if response.is_error:
                raise InputError(f"The ISIC Archive answered {status} to {response.url.path}.")
            for piece in response.iter_bytes():
                content += piece
                if len(content) > limits.MAX_FILE_BYTES:
                    raise InputError("The ISIC Archive sent a file past the limit of size.")
            return bytes(content)

    def _read[Answer: BaseModel](
        self, kind: type[Answer], url: str, params: dict[str, str] | None = None
    ) -> Answer:
        try:
            return kind.model_validate_json(self.fetch(url, params))
        except ValidationError as error:
            raise InputError(
                f"The ISIC Archive's answer is not as expected ({error.errors()[0]['msg']})."
            ) from error


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.seconds if isinstance(error, _BusyError) else None
    return _BACK_OFF(state) if asked is None else asked


def _seconds_in(retry_after: str) -> float | None:
    if retry_after.isdecimal():
        return int(retry_after)
    moment = email.utils.parsedate_tz(retry_after)
    return max(0, email.utils.mktime_tz(moment) - now().timestamp()) if moment else None
