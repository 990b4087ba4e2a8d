import operator

import jinja2
import pydantic_core
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from app import wording
from app.datasets import pictures
from app.datasets.classes import class_title
from app.datasets.pictures import Picture
from app.feedback.models import REASON_TITLES
from app.home import Home
from app.settings import PACKAGE_ROOT

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(PACKAGE_ROOT / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "class_title": class_title,
    "with_title": lambda name: (name, class_title(name)),
    "split_title": wording.SPLIT_TITLES.get,
    "operating_point": lambda point: (
        f"set to catch {100 * point.recall:g}% of {class_title(point.class_name)}"
    ),
    "confidence": wording.confidence,
    "item": operator.getitem,
    "counted": wording.count,
    "decimal": wording.decimal,
    "duration": wording.duration,
    "makers": wording.makers,
    "size": wording.size,
    "moment": wording.moment,
    "percent": wording.percent,
    "bits": lambda flags: "".join("01"[flag] for flag in flags),
    "plain": lambda value: pydantic_core.to_jsonable_python(value, by_alias=True),
    "thousands": "{:,}".format,
}
_templates.globals["reasons"] = REASON_TITLES


class JpegResponse(Response):
    media_type = "image/jpeg"


def page(request: Request, template: str, /, **context: object) -> HTMLResponse:
    user = getattr(request.state, "user", None)
    return HTMLResponse(render(template, **context | {"request": request, "user": user}))


def render(template: str, /, **context: object) -> str:
    return _templates.get_template(template).render(context)


def picture_response(home: Home, picture: Picture) -> JpegResponse:
    # Briefly, since another installation on this port would have other pictures at the same paths.
    return JpegResponse(
        pictures.render(home, picture), headers={"Cache-Control": "private, max-age=60"}
    )
