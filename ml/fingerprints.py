"""Finds copies of a picture that were resized, saved again, recoloured, mirrored or turned."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

SIDE = 64
_WAVES = 16
_LOWEST_WAVE = 4  # Slower ones say only that there is a blot in the middle.
_MOST_DIFFERING_BITS = 36
_COMPARED_IN_A_BUCKET = 8  # Keeps the time linear, however alike the pictures are.
_COSINES = np.cos(
    np.pi * np.outer(np.arange(_WAVES) + _LOWEST_WAVE, np.arange(SIDE) + 0.5) / SIDE
).astype(np.float32)
_FLAT = 0.05


def fingerprint(image: Image.Image) -> str | None:
    """The signs of 256 cosine waves, in hexadecimal. None for a picture with no detail."""
    grey = image.convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    detail = np.asarray(grey, np.float32) - np.asarray(grey.filter(ImageFilter.BoxBlur(3)))
    if np.abs(detail).mean() < _FLAT:
        return None
    # Faint detail counts as much as strong, or one dermatoscope's dark frame would decide all.
    return np.packbits(_COSINES @ np.tanh(detail / 2) @ _COSINES.T > 0).tobytes().hex()


def look_alikes(fingerprints: Sequence[str | None]) -> list[tuple[int, int]]:
    """Pairs of positions, enough to connect all the copies of each picture."""
    first: dict[str, int] = {}
    pairs = {(first.setdefault(each, at), at) for at, each in enumerate(fingerprints) if each}
    places = np.array(list(first.values()), int)
    known = np.frombuffer(bytes.fromhex("".join(first)), np.uint16).reshape(-1, _WAVES)
    turned = _turned(known)
    # Two copies all but surely agree in one whole row of bits, so only those are compared.
    for row in range(_WAVES):
        order = np.argsort(known[:, row], kind="stable")
        starts = np.searchsorted(known[order, row], np.arange(2**_WAVES + 1))
        for queries in turned:
            bucket = queries[:, row].astype(int)
            for step in range(_COMPARED_IN_A_BUCKET):
                (these,) = np.nonzero(starts[bucket] + step < starts[bucket + 1])
                if not len(these):
                    break
                those = order[starts[bucket[these]] + step]
                differing = np.bitwise_count(queries[these] ^ known[those]).sum(axis=1)
                near = (differing <= _MOST_DIFFERING_BITS) & (these != those)
                pairs.update(
                    zip(places[these[near]].tolist(), places[those[near]].tolist(), strict=True)
                )
    return sorted((one, other) for one, other in pairs if one != other)


def _turned(rows: NDArray[np.uint16]) -> list[NDArray[np.uint16]]:
    """The fingerprints under all eight turns and mirrors. A mirror negates the odd waves."""
    bits = np.unpackbits(rows.view(np.uint8)).reshape(-1, _WAVES, _WAVES)
    odd = ((np.arange(_WAVES) + _LOWEST_WAVE) % 2).astype(np.uint8)
    return [
        np.packbits(each ^ across ^ down[:, None]).view(np.uint16).reshape(-1, _WAVES)
        for each in (bits, bits.transpose(0, 2, 1))
        for across in (odd * 0, odd)
        for down in (odd * 0, odd)
    ]
