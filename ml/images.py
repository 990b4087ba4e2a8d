"""The one way in for every image and mask."""

import contextlib
import io
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, PngImagePlugin, UnidentifiedImageError

from ml.errors import InputError

MAX_PIXELS = 80_000_000
# A hole smaller than this share of the picture is a flaw in a mask, and no lesion.
_SPECK = 0.002
# Scaling a mask rounds its sides, which shifts its proportions a little.
_PROPORTION_TOLERANCE = 0.02
_OUR_MASK = "White is lesion"
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "AVIF", "JPEG2000", "PPM")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".avif"}
    | {".jp2", ".ppm", ".pgm", ".pbm"}
)

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

_QUARTER_TURNS = [_UPRIGHT[orientation] for orientation in (5, 6, 7, 8)]

ImageSource = Path | IO[bytes]
Size = tuple[int, int]


def _decode(source: ImageSource, least: int | None = None) -> tuple[Image.Image, Size]:
    too_large = f"it has more than {MAX_PIXELS // 1_000_000} megapixels"
    try:
        with Image.open(source, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            whole = image.size
            if least:
                image.draft(None, (least, least))
            image.load()
            is_reduced = image.format in ("JPEG", "MPO")
            # `ImageOps.exif_transpose` also rewrites the tags, and fails on a camera's odd ones.
            turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
            upright = image if turn is None else image.transpose(turn)
            if not is_reduced:
                return upright, upright.size
            return upright, whole[::-1] if turn in _QUARTER_TURNS else whole
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except UnidentifiedImageError as error:
        raise InputError("it is not an image that can be read, such as a JPEG or PNG") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"it is damaged or cut short ({error})") from error


def read_image(source: ImageSource) -> Image.Image:
    """Decode an image, upright, as 8-bit RGB with no metadata."""
    return _as_rgb(_decode(source)[0])


def glance_at(source: ImageSource, least: int) -> tuple[Image.Image, Size]:
    """As `read_image`, but quicker, with as few as `least` pixels a side. And its true size."""
    image, size = _decode(source, least)
    return _as_rgb(image), size


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow's own conversion clips at 255, which turns the picture white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        # Real inks are far from the ideal ones that Pillow's own conversion assumes.
        with contextlib.suppress(ImageCms.PyCMSError):
            screen = ImageCms.createProfile("sRGB")
            inks = io.BytesIO(profile)
            image = ImageCms.profileToProfile(image, inks, screen, outputMode="RGB") or image
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    image = image.convert("RGB")
    image.info.clear()
    return image


def read_mask(source: ImageSource, *, white_is_lesion: bool = False) -> NDArray[np.bool_]:
    """Decode a mask to (height, width), true in the lesion."""
    image, _ = _decode(source)
    values = np.asarray(image if image.mode in ("I", "I;16", "F") else image.convert("L"))
    if values.min() == values.max() and image.has_transparency_data:
        values = np.asarray(image.convert("RGBA").getchannel("A"))
    low, high = float(values.min()), float(values.max())
    lesion: NDArray[np.bool_] = values > ((low + high) / 2 if low < high else 0)
    is_known = white_is_lesion or _OUR_MASK in image.info
    return lesion if is_known or not _looks_inverted(lesion) else ~lesion


def _looks_inverted(white: NDArray[np.bool_]) -> bool:
    """No lesion runs round the frame and leaves the middle free."""
    rows, columns = (slice(side // 4, side - side // 4) for side in white.shape)
    rim = np.concatenate([white[0], white[-1], white[:, 0], white[:, -1]]).mean()
    return bool(rim > max(0.5, white.mean() + _SPECK) and rim >= white[rows, columns].mean())


def check_mask(mask: NDArray[np.bool_], width: int, height: int) -> None:
    """Refuse a mask that cannot be of an image of this size."""
    rows, columns = mask.shape
    if abs(columns * height / (rows * width) - 1) > _PROPORTION_TOLERANCE:
        raise InputError(
            f"it has another shape ({columns}×{rows}) than its image ({width}×{height})"
        )
    if not mask.any():
        raise InputError("it is empty")


def square_pixels(image: Image.Image, size: int) -> NDArray[np.uint8]:
    """The plain resize that a network is given: (size, size, 3)."""
    return np.array(image.resize((size, size), Image.Resampling.BILINEAR))


def lesion_shares(mask: NDArray[np.bool_], side: int) -> NDArray[np.float32]:
    """The share of each cell that is lesion: (side²,)."""
    cells = Image.fromarray(mask.astype(np.float32)).resize((side, side), Image.Resampling.BOX)
    return np.array(cells).ravel()


def mask_as_png(mask: NDArray[np.bool_]) -> bytes:
    buffer, note = io.BytesIO(), PngImagePlugin.PngInfo()
    note.add_text(_OUR_MASK, "yes")
    Image.fromarray(mask).save(buffer, "PNG", pnginfo=note)
    return buffer.getvalue()
