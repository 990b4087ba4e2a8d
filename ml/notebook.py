"""An exported model in Python, with no server or database."""

import os
import tempfile
import zipfile
from pathlib import Path, PurePath

from matplotlib.figure import Figure
from PIL import Image

from ml import drawing, familiarity
from ml.cards import CARD_FILE, WEIGHTS_FILE, read_card
from ml.device import choose_compute
from ml.errors import InputError
from ml.familiarity import Familiarity
from ml.images import read_image
from ml.inputs import Inputs
from ml.prototypes.bundle import load_scorer
from ml.prototypes.card import ModelCard
from ml.prototypes.explanation import Explanation, explain
from ml.samples import File

type PathLike = str | os.PathLike[str]

_SIDE = 480


class Explainer:
    def __init__(self, bundle: PathLike, device: str = "auto") -> None:
        """`bundle` is the zip that Protoloupe exports, or the folder that it unpacks to."""
        self._folder = folder = Path(bundle).expanduser()
        if zipfile.is_zipfile(folder):
            self._unpacked = tempfile.TemporaryDirectory(prefix="protoloupe-")
            with zipfile.ZipFile(folder) as archive:
                archive.extractall(self._unpacked.name)
                cards = (PurePath(each) for each in archive.namelist())
                inner = next((each.parent for each in cards if each.name == CARD_FILE), "")
            self._folder = folder = Path(self._unpacked.name, inner)
        if not (folder / CARD_FILE).is_file():
            raise InputError(f"{bundle} is not a model, as Protoloupe exports one.")
        if "prototypes" not in read_card(folder):
            raise InputError(f"{bundle} is a black box, which gives no explanations.")
        self.card, self._compute = ModelCard.load(folder), choose_compute(device)
        encoder = self.card.recipe.encoder
        weights = folder / WEIGHTS_FILE if encoder.weights else None
        self._scorer = load_scorer(folder, Inputs(encoder, self._compute, weights=weights))

    def explain(self, image: PathLike) -> Explanation:
        scores, _ = self._scorer.look_at([_file(image)])
        return explain(self.card, scores.similarity[0], scores.peak[0])

    def is_unfamiliar(self, image: PathLike) -> bool | None:
        """None if the model cannot tell."""
        known = Familiarity.load(self._folder)
        inputs = Inputs(familiarity.ENCODER, self._compute)
        return not known.knows(inputs, _file(image)) if known else None

    def figure(self, image: PathLike, rows: int = 3) -> Figure:
        """A row for each of the most similar prototypes: this part looks like that part."""
        file, grid = _file(image), self.card.grid
        scores, maps = self._scorer.look_at([file])
        told, picture = (
            explain(self.card, scores.similarity[0], scores.peak[0]),
            read_image(file.path),
        )
        called, shown = told.prediction, told.evidence[:rows]
        figure = Figure(figsize=(10, 0.5 + 2.2 * len(shown)), layout="constrained")
        title = f"{called} ({told.probabilities[called]:.0%}). This is no diagnosis."
        if self.is_unfamiliar(image):
            title = "This does not look like the images that the model knows."
        figure.suptitle(title, parse_math=False)

        def views(whole: Image.Image, cell: int) -> tuple[Image.Image, Image.Image]:
            crop = drawing.crop(whole, grid.window(cell), grid.box(cell), _SIDE)
            return drawing.with_boxes(drawing.scaled(whole, _SIDE), [grid.box(cell)], 3), crop

        for line, each in zip(figure.subplots(len(shown), 4, squeeze=False), shown, strict=True):
            prototype = self.card.prototypes[each.prototype - 1]
            here, part = views(picture, each.cell)
            source = read_image(self._folder / prototype.source_file)
            there, its_part = views(source, prototype.source.cell)
            heated = drawing.with_heat(here, maps[0, each.prototype - 1], prototype.heat_scale)
            panels = {
                f"{each.points[called]:+.2f} points to {called}:": heated,
                "this part": part,
                f"looks like {prototype.name or f'prototype {prototype.id}'}": its_part,
                f"of a known {prototype.class_name}": there,
            }
            for axes, (caption, panel) in zip(line, panels.items(), strict=True):
                axes.imshow(panel)
                axes.set_title(caption, fontsize=10, parse_math=False)
                axes.set_axis_off()
        return figure


def _file(image: PathLike) -> File:
    return File.at(Path(image).expanduser())
