import io

import pytest
from PIL import Image, ImageEnhance

from ml.fingerprints import SIDE, fingerprint, look_alikes
from ml.images import glance_at, read_image
from tests.drawn import encoded

CHANGES = {
    "saved again": lambda image: image,
    "squeezed": lambda image: image.resize((224, 224)),
    "darker": lambda image: ImageEnhance.Brightness(image).enhance(0.8),
    **{turn.name: lambda image, turn=turn: image.transpose(turn) for turn in Image.Transpose},
}


@pytest.mark.parametrize("change", CHANGES)
def test_each_copy_is_paired_with_its_original_and_no_other(real_data, change):
    images = [read_image(file) for file in sorted(real_data.glob("ham10000/images/*"))[:20]]
    copies = (io.BytesIO(encoded(CHANGES[change](image), "JPEG")) for image in images)
    prints = [*map(fingerprint, images), *(fingerprint(glance_at(c, SIDE)[0]) for c in copies)]
    assert {tuple(sorted(pair)) for pair in look_alikes(prints)} == {(n, n + 20) for n in range(20)}


def test_blank_pictures_are_like_no_other():
    blanks = [fingerprint(Image.new("RGB", (90, 90), colour)) for colour in ("red", "black")]
    assert look_alikes(blanks) == []


def test_a_glance_gives_the_upright_size_of_the_whole():
    exif = Image.Exif()
    exif[0x0112] = 6
    small, size, _ = glance_at(
        io.BytesIO(encoded(Image.new("RGB", (800, 600)), "JPEG", exif=exif)), 64
    )
    assert (small.size, size) == ((75, 100), (600, 800))
