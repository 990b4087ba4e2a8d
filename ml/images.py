"""The one way in for every image and mask."""

import contextlib
import io
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, PngImagePlugin, UnidentifiedImageError

from ml.errors import InputError

MAX_PIXELS = 80_000_000
# A hole smaller than this share of the picture is a flaw in a mask, and no lesion.
_SPECK = 0.002
# Scaling a mask rounds its sides, which shifts its proportions a little.
_PROPORTION_TOLERANCE = 0.02
_LEAST_DECODED = 448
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


class Decoded(NamedTuple):
    image: Image.Image
    size: tuple[int, int]
    """Of the whole, upright."""
    turn: Image.Transpose | None
    """What set it upright, if that swapped its sides."""


def _decode(source: ImageSource, least: int | None = None) -> Decoded:
    too_large = f"it has more than {MAX_PIXELS // 1_000_000} megapixels"
    try:
        with Image.open(source, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            whole = image.size
            if least:
                image.draft(None, (least, least))
            image.load()
            if image.format not in ("JPEG", "MPO"):
                whole = image.size  # Loading turns a TIFF.
            # `ImageOps.exif_transpose` also rewrites the tags, and fails on a camera's odd ones.
            turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
            upright = image if turn is None else image.transpose(turn)
            if turn in _QUARTER_TURNS:
                return Decoded(upright, whole[::-1], turn)
            return Decoded(upright, whole, None)
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except UnidentifiedImageError as error:
        raise InputError("it is not an image that can be read, such as a JPEG or PNG") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"it is damaged or cut short ({error})") from error


def read_image(source: ImageSource) -> Image.Image:
    """Decode an image, upright, as 8-bit RGB with no metadata."""
    return _as_rgb(_decode(source).image)


def glance_at(source: ImageSource, least: int) -> Decoded:
    """As `read_image`, but quicker, with as few as `least` pixels a side."""
    decoded = _decode(source, least)
    return decoded._replace(image=_as_rgb(decoded.image))


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion clips at 255. Floats end at 1, and many sensors fill 12 bits.
        values = np.asarray(image)
        full = next((top for top in (1, 255, 4095) if values.max() <= top), 65535)
        scaled = values * np.float32(255 / full)
        image = Image.fromarray(np.nan_to_num(scaled).round().clip(0, 255).astype(np.uint8))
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
    image = _decode(source).image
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


def fits(mask: NDArray[np.bool_], width: int, height: int) -> bool:
    rows, columns = mask.shape
    return bool(abs(columns * height / (rows * width) - 1) <= _PROPORTION_TOLERANCE)


def turned(mask: NDArray[np.bool_], turn: int) -> NDArray[np.bool_]:
    return np.asarray(Image.fromarray(mask).transpose(Image.Transpose(turn)))


def check_mask(mask: NDArray[np.bool_], width: int, height: int) -> None:
    """Refuse a mask that cannot be of an image of this size."""
    rows, columns = mask.shape
    if not fits(mask, width, height):
        raise InputError(
            f"it has another shape ({columns}×{rows}) than its image ({width}×{height})"
        )
    if not mask.any():
        raise InputError("it is empty")


def square_pixels(image: Image.Image, size: int) -> NDArray[np.uint8]:
    """The plain resize that a network is given: (size, size, 3)."""
    return np.array(image.resize((size, size), Image.Resampling.BILINEAR))


def read_square(path: Path, size: int) -> NDArray[np.uint8]:
    """`square_pixels` of a file, of which a large JPEG is decoded only as finely as it must be."""
    return square_pixels(glance_at(path, max(2 * size, _LEAST_DECODED)).image, size)


def lesion_shares(mask: NDArray[np.bool_], side: int) -> NDArray[np.float32]:
    """The share of each cell that is lesion: (side²,)."""
    cells = Image.fromarray(mask.astype(np.float32)).resize((side, side), Image.Resampling.BOX)
    return np.array(cells).ravel()


def mask_as_png(mask: NDArray[np.bool_]) -> bytes:
    buffer, note = io.BytesIO(), PngImagePlugin.PngInfo()
    note.add_text(_OUR_MASK, "yes")
    Image.fromarray(mask).save(buffer, "PNG", pnginfo=note)
    return buffer.getvalue()
