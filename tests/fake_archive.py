"""A local stand-in for the ISIC Archive. A test sets what goes wrong."""

import contextlib
import functools
import json
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests import drawn

DIAGNOSES = {
    "mel": ("Malignant", "Malignant melanocytic proliferations (Melanoma)", "Melanoma, NOS"),
    "nv": ("Benign", "Benign melanocytic proliferations", "Nevus"),
}


class FakeArchive(ThreadingHTTPServer):
    def __init__(self, images, page_size=7):
        """`images` are pairs of a class and a file's content."""
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url, self.page_size = f"{self.origin}/api/v2/", page_size
        self.files = {f"ISIC_{n:07}": content for n, (_, content) in enumerate(images)}
        self.entries = [self._entry(n, name) for n, (name, _) in enumerate(images)]
        self.asked, self.times = Counter(), []
        self.trouble = lambda path, count: None

    def _entry(self, number, class_name):
        name = f"ISIC_{number:07}"
        clinical = {f"diagnosis_{n}": text for n, text in enumerate(DIAGNOSES[class_name], 1)}
        return {
            "isic_id": name,
            "copyright_license": "CC-BY-NC",
            "attribution": "A clinic, a city",
            "files": {"full": {"url": f"{self.origin}/files/{name}", "size": 1}},
            "metadata": {"clinical": clinical | {"lesion_id": f"IL_{number}"}},
        }

    def found(self, query):
        field, _, value = query.get("query", "").partition(":")
        return [
            each
            for each in self.entries
            if not field or each["metadata"]["clinical"].get(field) == value.strip('"')
        ]

    def answer(self, path, query):
        if path == "/api/v2/collections/212/":
            return {"name": "HAM10000"}
        if path == "/api/v2/images/search/size/":
            return {"size": sum(len(self.files.get(e["isic_id"], "")) for e in self.found(query))}
        if path == "/api/v2/images/search/":
            found, start = self.found(query), int(query.get("cursor", 0))
            end = start + min(int(query["limit"]), self.page_size)
            following = f"{self.origin}{path}?{urlencode(query | {'cursor': end})}"
            return {
                "results": found[start:end],
                "count": None if start else len(found),
                "next": following if end < len(found) else None,
            }
        return self.files.get(path.removeprefix("/files/"))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        archive, address = self.server, urlsplit(self.path)
        archive.asked[self.path] += 1
        archive.times.append(time.monotonic())
        trouble = archive.trouble(self.path, archive.asked[self.path])
        answer = archive.answer(address.path, dict(parse_qsl(address.query)))
        if trouble == "drop":
            return
        body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        status, wait = trouble if isinstance(trouble, tuple) else (200 if answer else 404, None)
        self.send_response(status)
        if wait is not None:
            self.send_header("Retry-After", wait)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if trouble == "cut" else body)

    def log_message(self, *_):
        pass


@functools.cache
def drawn_images(each):
    names = [(name, seed) for name in DIAGNOSES for seed in range(each)]
    return [(name, drawn.encoded(drawn.lesion(name, seed)[0], "JPEG")) for name, seed in names]


@contextlib.contextmanager
def serving(images, **options):
    with FakeArchive(images, **options) as archive:
        threading.Thread(target=archive.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield archive
        finally:
            archive.shutdown()
