import itertools
import random
import statistics
from collections.abc import Iterator, Sequence

from sqlalchemy import select

from app.datasets import service as datasets
from app.datasets.models import Dataset, Image, MaskOrigin, Split
from app.home import Home
from app.jobs.attempts import Attempt
from app.masks import checking, segmenting
from app.masks.models import Segmentation
from app.masks.segmenting import Outcome, Wanted
from ml.errors import InputError
from ml.images import mask_as_png, read_mask
from ml.progress import Stage
from ml.samples import Sample
from ml.segmentation.doubts import doubts_about
from ml.segmentation.outlines import Outline
from ml.segmentation.segmenter import MOST_LEARNT, Segmenter
from worker.loading import load_segmenter

# Stored together, so that a job that is cut off keeps what it has made.
_AT_ONCE = 64


def segment(attempt: Attempt) -> None:
    this_one = select(Segmentation).filter_by(job_id=attempt.job_id)
    with attempt.home.read() as session:
        segmentation = session.scalars(this_one).one()
    wanted = Wanted.model_validate(segmentation.wanted)
    outcome = (_check if wanted.check else make_masks)(attempt, segmentation.dataset, wanted)
    with attempt.finishing() as session:
        session.scalars(this_one).one().outcome = outcome.model_dump()


def make_masks(attempt: Attempt, dataset: Dataset, wanted: Wanted) -> Outcome:
    home, outcome = attempt.home, Outcome()
    everything, chosen = _images(home, dataset, wanted)
    waiting = [image for image in chosen if segmenting.awaits_mask(image, redo=wanted.redo)]
    if not waiting:
        return outcome
    segmenter = load_segmenter(home)
    outcome.learnt_from = _learn(attempt, segmenter, everything) if wanted.learn else 0
    for chunk in itertools.batched(_outlines(attempt, segmenter, waiting), _AT_ONCE, strict=False):
        made = {}
        for image, outline in chunk:
            mask = outline.mask(checking.size_for(image))
            made[image.id] = home.store(mask_as_png(mask)), doubts_about(mask, outline.uncertainty)
        with attempt.write() as (session, _):
            for image in session.scalars(select(Image).where(Image.id.in_(made))):
                # A person may have drawn or checked one meanwhile.
                if segmenting.awaits_mask(image, redo=wanted.redo):
                    segmenting.give_automatic(image, *made[image.id])
                    outcome.masks += 1
                    outcome.doubtful += bool(image.mask_flaws)
    return outcome


def _check(attempt: Attempt, dataset: Dataset, wanted: Wanted) -> Outcome:
    home = attempt.home
    everything, chosen = _images(home, dataset, wanted)
    segmenter = load_segmenter(home)
    unseen = [
        image
        for image in filter(segmenting.has_drawn_mask, chosen)
        # A mended automatic mask is mostly the head's own.
        if image.mask_origin != MaskOrigin.AUTOMATIC
        and not segmenter.has_seen(_sample(home, image))
    ]
    learnt_from = _learn(attempt, segmenter, everything) if wanted.learn else 0
    if learnt_from:
        unseen = [image for image in unseen if image.split != Split.TRAIN]
    if not unseen:
        raise InputError(f"{dataset.name} has no given mask that the model has not learnt from.")
    scores = [
        outline.dice_with(read_mask(home.stored_file(str(image.mask_digest))))
        for image, outline in _outlines(attempt, segmenter, unseen)
    ]
    return Outcome(masks=len(scores), dice=statistics.fmean(scores), learnt_from=learnt_from)


def _images(home: Home, dataset: Dataset, wanted: Wanted) -> tuple[Sequence[Image], list[Image]]:
    """All of the data set's, and those of the classes wanted."""
    with home.read() as session:
        everything = datasets.images_of(session, dataset)
    classes = wanted.classes
    return everything, [e for e in everything if not classes or e.label.class_name in classes]


def _learn(attempt: Attempt, segmenter: Segmenter, images: Sequence[Image]) -> int:
    teachers = segmenting.teachers(images)
    random.Random(0).shuffle(teachers)
    # Mended masks first: they show where the head went wrong.
    teachers.sort(key=lambda image: not image.mended_mask)
    pairs = ((image, _sample(attempt.home, image)) for image in teachers)
    new = (sample for image, sample in pairs if image.mended_mask or not segmenter.has_seen(sample))
    if samples := list(itertools.islice(new, MOST_LEARNT)):
        segmenter.learn(samples, attempt.report)
    return len(samples)


def _outlines(
    attempt: Attempt, segmenter: Segmenter, images: Sequence[Image]
) -> Iterator[tuple[Image, Outline]]:
    samples = [_sample(attempt.home, image) for image in images]
    segmenter.inputs.prepare(samples, attempt.report)
    stage = Stage(attempt.report, "Outlining the lesions", len(images))
    for pair in zip(images, segmenter.outlines([each.image for each in samples]), strict=True):
        yield pair
        stage.advance()


def _sample(home: Home, image: Image) -> Sample:
    return datasets.sample_of(home, image, label=0, lesion=image.id)
