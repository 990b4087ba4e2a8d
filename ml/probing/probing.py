import random
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from ml.black_box.classifier import Classifier
from ml.device import on_each_core
from ml.drawing import scaled
from ml.grid import IN_LESION_SHARE, Box
from ml.images import lesion_shares, read_image, read_mask, square_pixels
from ml.probing import edits
from ml.probing.edits import Mask, Pixels
from ml.probing.results import Change, Covering, Probes
from ml.progress import Report, Stage
from ml.prototypes.card import ModelCard
from ml.prototypes.explanation import Explanation, explain, unexplained
from ml.prototypes.scoring import Scorer
from ml.samples import File, Sample
from ml.segmentation.segmenter import Segmenter

# Close-ups are enlarged from the picture, so they need more of its detail, and its shape.
_CLOSE_UP_SIDE = 600


@dataclass(frozen=True)
class _Subject:
    sample: Sample
    size: tuple[int, int]
    """At which the model is given its pixels."""
    pixels: Pixels
    lesion: Mask | None
    skin: Pixels | None


class Prober:
    def __init__(
        self, model: Scorer | Classifier, card: ModelCard | None, classes: list[str], scratch: Path
    ) -> None:
        """The model's inputs should have no cache. A black box has no `card`."""
        self._model, self._card, self._classes, self._scratch = model, card, classes, scratch
        self._has_close_ups = bool(card and card.recipe.close_ups)
        self._side = _CLOSE_UP_SIDE if self._has_close_ups else model.inputs.encoder.pixels

    def probe(
        self, samples: Sequence[Sample], segmenter: Segmenter | None, report: Report
    ) -> Probes:
        """The `segmenter` outlines the images that have no mask."""
        for part in filter(None, (self._model, segmenter)):
            part.inputs.load_backbone()
        stage, subjects = Stage(report, "Reading the images", len(samples)), []
        for subject in on_each_core(lambda each: self._subject(each, segmenter), samples):
            subjects.append(subject)
            stage.advance()
        stage, trials = Stage(report, "Showing the model changed images", len(samples)), []
        for trial in on_each_core(lambda each: self._try(each, subjects), subjects):
            trials.append(trial)
            stage.advance()

        def over_images[Result](name: str, kind: Callable[..., Result]) -> Result | None:
            found = [trial[name] for trial in trials if name in trial]
            return kind(len(found), *np.mean(found, axis=0).tolist()) if found else None

        return Probes(
            images=len(samples),
            flipped=cast(Change, over_images("flipped", Change)),
            compressed=cast(Change, over_images("compressed", Change)),
            skin_of_another_class=over_images("other skin", Change),
            skin_of_its_class=over_images("own skin", Change),
            covering=over_images("covering", Covering),
        )

    def _subject(self, sample: Sample, segmenter: Segmenter | None) -> _Subject:
        image = read_image(sample.image.path)
        pixels, lesion = square_pixels(image, self._side), None
        size = scaled(image, self._side).size if self._has_close_ups else (self._side, self._side)
        if sample.mask:
            shares = lesion_shares(read_mask(sample.mask.path), self._side)
            lesion = shares.reshape(self._side, -1) > 0.5
        elif segmenter:
            lesion = next(segmenter.outlines([sample.image])).mask((self._side, self._side))
        if lesion is None or not lesion.any():
            return _Subject(sample, size, pixels, None, None)
        return _Subject(sample, size, pixels, lesion, edits.skin_alone(pixels, lesion))

    def _try(self, subject: _Subject, others: Sequence[_Subject]) -> dict[str, Sequence[float]]:
        sample, pixels = subject.sample, subject.pixels
        chance, first = random.Random(sample.image.digest), self._explain(subject, pixels)
        views = {
            "flipped": np.flip(pixels, chance.randrange(2)),
            "compressed": square_pixels(
                edits.compressed(read_image(sample.image.path)), self._side
            ),
        }
        donors = (each for each in others if each.sample.lesion != sample.lesion)
        skins = [(each.sample.label, each.skin) for each in donors if each.skin is not None]
        own = [skin for label, skin in skins if label == sample.label]
        other = [skin for label, skin in skins if label != sample.label]
        if own and other and subject.lesion is not None:
            views["own skin"] = edits.on_skin(pixels, subject.lesion, chance.choice(own))
            views["other skin"] = edits.on_skin(pixels, subject.lesion, chance.choice(other))

        trial: dict[str, Sequence[float]] = {}
        for name, view in views.items():
            then, called = self._explain(subject, view), first.prediction
            shift = abs(then.probabilities[called] - first.probabilities[called])
            trial[name] = then.prediction != called, shift
        return trial | self._cover(subject, first, chance)

    def _cover(
        self, subject: _Subject, first: Explanation, chance: random.Random
    ) -> dict[str, Sequence[float]]:
        if not self._card:
            return {}
        best = next(each for each in first.evidence if each.class_name == first.prediction)
        grid = self._card.grid
        highlighted = grid.window(best.cell)
        windows = sorted({grid.window(cell) for cell in range(grid.cells)})
        apart = [each for each in windows if not _overlap(each, highlighted)]
        # Covering plain skin would be too easy a rival.
        rivals = [
            each for each in apart if _lesion_share(subject, each) >= IN_LESION_SHARE
        ] or apart
        if not rivals:
            return {}

        def loss(window: Box) -> float:
            then = self._explain(subject, edits.covered(subject.pixels, window)).evidence
            left = next(each.similarity for each in then if each.prototype == best.prototype)
            return 1 - left / best.similarity

        own, other = loss(highlighted), loss(chance.choice(rivals))
        return {"covering": (own, other, own > other)}

    def _explain(self, subject: _Subject, pixels: Pixels) -> Explanation:
        with tempfile.NamedTemporaryFile(dir=self._scratch) as file:
            Image.fromarray(pixels).resize(subject.size).save(file, "BMP")
            file.flush()
            images = [File.at(Path(file.name))]
            if isinstance(self._model, Classifier):
                return unexplained(self._classes, self._model.points(images)[0])
            scores, _ = self._model.look_at(images)
        assert self._card
        return explain(self._card, scores.similarity[0], scores.peak[0])


def _overlap(first: Box, second: Box) -> bool:
    return all(first[at] < second[at + 2] and second[at] < first[at + 2] for at in (0, 1))


def _lesion_share(subject: _Subject, box: Box) -> float:
    if subject.lesion is None:
        return 0
    left, top, right, bottom = (round(edge * len(subject.lesion)) for edge in box)
    return float(subject.lesion[top:bottom, left:right].mean())
