import io
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from ml import drawing
from ml.cache import Cache
from ml.errors import InputError
from ml.grid import Grid, holds, same_patch
from ml.images import lesion_shares, read_image, read_mask, read_square, square_pixels
from tests import drawn
from tests.drawn import encoded, lesion

IMAGE, MASK = lesion()


def sideways(image):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(image.transpose(Image.Transpose.ROTATE_90), exif=exif)


@pytest.mark.parametrize(
    "content",
    [
        encoded(IMAGE, "BMP"),
        encoded(IMAGE.convert("CMYK"), "TIFF"),
        encoded(IMAGE.convert("RGBA")),
        sideways(IMAGE),
    ],
    ids=["bmp", "cmyk", "rgba", "rotated"],
)
def test_one_picture_reads_the_same_however_it_was_saved(content):
    assert read_image(io.BytesIO(content)).tobytes() == IMAGE.tobytes()


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_upright(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(IMAGE, format, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    assert read_image(io.BytesIO(content)).tobytes() == expected.tobytes()


@pytest.mark.parametrize("format", ["PNG", "PPM"])
def test_sixteen_bits_are_scaled_and_not_clipped(format):
    grey = np.asarray(IMAGE.convert("L"))
    deep = encoded(Image.fromarray(grey.astype(np.uint16) * 257), format)
    assert (np.asarray(read_image(io.BytesIO(deep)))[..., 0] == grey).all()


@pytest.mark.parametrize(
    "content",
    [
        encoded(MASK.convert("1")),
        encoded(MASK.point(lambda value: value // 255)),
        encoded(MASK.convert("RGB"), "BMP"),
        encoded(MASK.convert("RGB").quantize(2)),
        encoded(MASK, "JPEG", quality=80),
        encoded(ImageOps.invert(MASK)),
        encoded(Image.merge("LA", [Image.new("L", MASK.size), MASK])),
        sideways(MASK),
    ],
    ids=["1-bit", "0 and 1", "rgb", "palette", "jpeg", "inverted", "alpha", "rotated"],
)
def test_one_mask_reads_the_same_however_it_was_saved(content):
    assert (read_mask(io.BytesIO(content)) == (np.asarray(MASK) > 0)).all()


def test_a_lesion_that_fills_the_picture_is_not_taken_for_inverted():
    mask = np.ones((90, 120), dtype=bool)
    mask[:8, :8] = mask[40:42, 60:62] = False
    assert (read_mask(io.BytesIO(encoded(Image.fromarray(mask)))) == mask).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an image"),
        (encoded(IMAGE, "JPEG")[:1500], "cut short"),
        (encoded(Image.new("1", (9000, 9000))), "megapixels"),
    ],
    ids=["empty", "truncated", "huge"],
)
def test_a_bad_file_says_why(content, cause):
    with pytest.raises(InputError, match=cause):
        read_image(io.BytesIO(content))


def test_lesion_shares_are_areas_row_by_row():
    mask = np.zeros((40, 60), dtype=bool)
    mask[:10, 30:] = True
    assert lesion_shares(mask, 2).tolist() == [0, 0.5, 0, 0]


@given(st.sampled_from([Grid(16, 4), Grid(7)]), st.integers(0, 48))
def test_a_cell_is_found_by_its_box_lies_in_its_window_and_carries_to_other_grids(grid, cell):
    box = grid.box(cell)
    assert grid.cell_at(box) == cell
    assert grid.cells_of_patch(box) == [cell]
    assert holds(grid.window(cell), box[:2])
    assert all(0 <= edge <= 1 for edge in grid.window(cell))
    assert same_patch(box, Grid(14).box(Grid(14).cell_at(box)))


def test_heat_peaks_in_its_cell_and_a_weak_match_stays_weak():
    black = Image.new("RGB", (140, 140))
    similarity = np.zeros(49)
    similarity[12] = 1
    strong = np.asarray(drawing.with_heat(black, similarity, (0, 1))).sum(-1)
    weak = np.asarray(drawing.with_heat(black, similarity / 10, (0, 1))).sum(-1)
    row, column = np.unravel_index(strong.argmax(), strong.shape)
    assert holds(Grid(7).box(12), (column / 140, row / 140))
    assert weak.max() < strong.max() / 5


def test_the_cache_drops_what_was_used_longest_ago(tmp_path):
    cache = Cache(tmp_path)
    for key in "abc":
        cache.put(key, bytes(10))
    for file in tmp_path.glob("*/*"):
        os.utime(file, (0, 0))
    cache.get("a")
    cache.prune(15)
    assert [key in cache for key in "abc"] == [True, False, False]


def test_a_lesion_that_fills_the_picture_but_for_a_bay_is_not_taken_as_inverted():
    mask = np.ones((90, 120), bool)
    mask[30:60, :30] = False
    assert np.array_equal(read_mask(io.BytesIO(drawn.encoded(Image.fromarray(mask)))), mask)


def test_a_large_photograph_is_decoded_coarsely_to_nearly_the_same_pixels(tmp_path):
    IMAGE.resize((2400, 1800)).save(file := tmp_path / "large.jpg", quality=95)
    whole = square_pixels(read_image(file), 224).astype(int)
    assert 0 < np.abs(read_square(file, 224) - whole).mean() < 1
