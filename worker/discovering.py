import shutil
from dataclasses import asdict, replace

import numpy as np
import safetensors.numpy
from sqlalchemy import select

from app.datasets import service as datasets
from app.datasets.models import Split
from app.jobs.attempts import Attempt
from app.masks import segmenting
from app.patterns import discoveries, models, suggestions
from app.patterns.discoveries import Wanted
from app.runs.inputs import FrozenImage
from ml.device import choose_compute
from ml.grid import centre
from ml.images import read_image
from ml.networks import load_network
from ml.patterns.discovery import Collection, Discovery, reader_for
from ml.patterns.learning import embed
from ml.patterns.networks import network_for
from ml.patterns.tiles import tile_around
from ml.progress import Stage, silent
from ml.prototypes.card import ModelCard
from ml.samples import Sample
from worker.segmenting import make_masks
from worker.training import checkpoints_of


def discover(attempt: Attempt) -> None:
    home, this_one = attempt.home, select(models.Discovery).filter_by(job_id=attempt.job_id)
    with home.read() as session:
        row = session.scalars(this_one).one()
        wanted = Wanted.model_validate(row.wanted)
        other = datasets.find(session, wanted.test_on) if wanted.test_on else None
    for dataset in filter(None, (row.dataset, other)):
        make_masks(attempt, dataset, segmenting.Wanted())
    with home.read() as session:
        images = discoveries.choose_images(session, row.dataset, wanted, masked=True)

    def samples(frozen: list[FrozenImage]) -> list[Sample]:
        return [each.sample(home) for each in frozen]

    collection = Collection(
        images.classes,
        shown=samples(images.shown),
        train=samples(images.train),
        val=samples([each for each in images.shown if each.split is Split.VAL]),
        classifying=samples(images.shown if other else images.train),
        scored=samples(images.scored),
        skin=samples(images.skin),
    )
    how = wanted.method, wanted.tiling, wanted.most_tiles, wanted.seed
    compute, draft = choose_compute(home.settings.device), attempt.folder / "results"
    figures = Discovery(collection, *how, compute, home.cache, attempt.report).run(
        draft, checkpoints_of(attempt)
    )
    left_out = {why: count for why, count in (images.left_out | figures.left_out).items() if count}

    with attempt.finishing() as session:
        session.scalars(this_one).one().figures = asdict(replace(figures, left_out=left_out))
        target = home.folder / row.folder
        shutil.rmtree(target, ignore_errors=True)  # Of an attempt that died before its commit.
        target.parent.mkdir(exist_ok=True)
        draft.replace(target)


def embed_prototypes(attempt: Attempt) -> None:
    """The tile around each prototype, in a discovery's terms."""
    home, bundle = attempt.home, attempt.home.folder / attempt.payload["bundle"]
    with home.read() as session:
        row = discoveries.finished(session, attempt.payload["discovery"])
    wanted, compute = Wanted.model_validate(row.wanted), choose_compute(home.settings.device)
    network = network_for(wanted.method, len(discoveries.figures_of(row).classes), pretrained=False)
    load_network(network, home.folder / row.folder, compute)
    card, reader, inputs = ModelCard.load(bundle), reader_for(wanted.method, compute), []
    for prototype in card.prototypes:
        image, point = (
            read_image(bundle / prototype.source_file),
            centre(card.grid.box(prototype.source.cell)),
        )
        inputs.append(reader.inputs(image, [tile_around(point, image.size, wanted.tiling)]))
    vectors = embed(network, np.concatenate(inputs), compute, Stage(silent, "", len(inputs)))
    home.cache.put(
        suggestions.answer_key(attempt.payload), safetensors.numpy.save({"vectors": vectors})
    )
    with attempt.finishing():
        pass
