import random

from sqlalchemy import select

from app.accounts.models import User
from app.datasets import members
from app.datasets import service as datasets
from app.datasets.importing.apply import store
from app.datasets.importing.plan import (
    Plan,
    PlannedFile,
    PlannedImage,
    PlannedMask,
    digest_of,
)
from app.datasets.models import Image, MaskOrigin, Split
from app.home import Home
from app.jobs.attempts import Attempt
from app.parallel import in_parallel
from app.practice import service
from app.practice.models import Practice
from app.runs import service as runs
from app.runs.choices import Choices
from ml import drawing
from ml.errors import InputError
from ml.files import write_whole
from ml.images import read_image, read_mask
from ml.lessons import rough_lesion
from ml.marks import MARKED_SHARE, STICKER
from ml.segmentation.doubts import doubts_about

LONG_SIDE = 600


def paint(attempt: Attempt) -> None:
    home, staging = attempt.home, attempt.folder / "files"
    with home.read() as session:
        practice = session.scalars(select(Practice).filter_by(job_id=attempt.job_id)).one()
        images = service.choose_images(session, practice)

    def copy(image: Image) -> PlannedImage:
        chance, mask = random.Random(image.digest), image.mask_digest
        picture = drawing.scaled(read_image(home.stored_file(image.digest)), LONG_SIDE)
        # Outside training the marker changes sides, so that the figures show up the shortcut.
        carriers = practice.marked if image.split == Split.TRAIN else practice.other
        if image.label.class_name == carriers and chance.random() < MARKED_SHARE:
            lesion = read_mask(home.stored_file(mask)) if mask else rough_lesion(picture)
            picture = STICKER.painted_on(picture, lesion, chance)
        # Every image is encoded again, or that alone would tell the marked ones.
        content = drawing.as_jpeg(picture)
        write_whole(staging / digest_of(content), content)
        return PlannedImage(
            file=PlannedFile(path=f"practice_{image.name}", digest=digest_of(content)),
            mask=_planned_mask(home, image),
            width=picture.width,
            height=picture.height,
            label=image.label.written,
            split=Split(image.split),
            lesion=image.lesion,
            patient=image.patient,
            licence=image.licence,
            credit=image.credit,
            fingerprint=image.fingerprint,
            look=image.look,
        )

    plan = Plan(
        images=list(in_parallel(copy, images, "Painting the marker", attempt.report)),
        classes={image.label.written: image.label.class_name for image in images},
    )
    with attempt.finishing() as session:
        user = session.get_one(User, practice.user_id)
        if not members.viewer_for(session, user).sees(practice.source_id):
            raise InputError("The data set was taken away from you meanwhile.")
        name = service.name_for(session, practice)
        dataset = datasets.create(session, name, practice.user_id)
        store(home, session, plan, staging, dataset)
        dataset.practice = practice.marked
        choices = Choices(dataset=dataset.id, mask_loss=False)
        run = runs.create(home, session, user, choices)
        session.get_one(Practice, practice.id).run_id = run.id


def _planned_mask(home: Home, image: Image) -> PlannedMask | None:
    if image.mask_digest is None:
        return None
    doubts = doubts_about(read_mask(home.stored_file(image.mask_digest)))
    return PlannedMask(
        path=image.mask_name or "",
        digest=image.mask_digest,
        doubts=doubts,
        origin=MaskOrigin.GIVEN if image.mended_mask else image.mask_origin,
    )
