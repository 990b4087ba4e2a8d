import zipfile
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sqlalchemy import func, select

from app.accounts.service import owner
from app.datasets import service as datasets
from app.datasets.classes import class_of
from app.datasets.importing.apply import stage, store
from app.datasets.importing.planning import make_plan
from app.datasets.importing.sources import Source
from app.datasets.models import Dataset, Split
from app.datasets.splits import complete_splits, split_groups
from ml.errors import InputError
from ml.images import read_mask
from ml.progress import silent
from tests import drawn
from tests.app.sources import classes_in, folder_of, plan_of, reasons_in


def test_a_zip_reads_as_its_folder_does_whatever_litter_it_holds(collection, tmp_path):
    archive = drawn.zipped(collection, tmp_path / "all.zip")
    with zipfile.ZipFile(archive, "a") as opened:
        for name in ("__MACOSX/drawn/._a.jpg", "drawn/images/._b.png", "drawn/Thumbs.db"):
            opened.writestr(name, "litter")
    summary = plan_of(archive).summary()
    unpacked = plan_of(collection).summary()
    assert summary.model_copy(update={"samples": unpacked.samples}) == unpacked
    assert (summary.images, summary.masks, summary.skipped) == (57, 57, [])
    assert summary.splits["mel"] == {"train": 12, "val": 3, "test": 4}


def test_folders_give_class_and_split_and_same_names_keep_their_own_masks(tmp_path):
    names = ["train/Melanoma/1.png", "train/nevi/1.png", "valid/nevi/2.png", "test/Melanoma/3.png"]
    plan = plan_of(folder_of(tmp_path, [*names, "masks/nevi/1.png"]))
    found = {
        each.file.path: (class_of(each.label), each.split, bool(each.mask)) for each in plan.images
    }
    expected = [
        ("mel", "train", False),
        ("nv", "train", True),
        ("nv", "val", False),
        ("mel", "test", False),
    ]
    assert found == dict(zip(names, expected, strict=True))


@pytest.mark.parametrize(
    "name", ["masks/a.bmp", "a_segmentation.png", "extra/a_lesion.tif", "masks/A_lesion.jpg"]
)
def test_masks_are_found_by_each_way_of_naming_them(tmp_path, name):
    drawn.save(drawn.lesion()[1], tmp_path / name)
    plan = plan_of(folder_of(tmp_path, ["a.png", "b.png"], "image,dx\na,mel\nb,nv"))
    assert [image.mask and image.mask.path for image in plan.images] == [name, None]


@pytest.mark.parametrize("is_drawn_sideways", [False, True])
def test_a_mask_lies_on_its_photograph_however_that_is_turned(home, tmp_path, is_drawn_sideways):
    (image, mask), exif = drawn.lesion(), Image.Exif()
    exif[0x0112] = 6
    drawn.save(mask.rotate(90 * is_drawn_sideways, expand=True), tmp_path / "mel/a_mask.png")
    image.rotate(90, expand=True).save(tmp_path / "mel/a.jpg", exif=exif)
    plan = plan_of(source := tmp_path / "mel")
    stage(home, Source(path=source), plan, tmp_path / "staged", silent)
    assert (
        read_mask(tmp_path / "staged" / plan.images[0].mask.digest) == np.asarray(mask, bool)
    ).all()


def test_an_ending_marks_masks_only_where_some_such_file_has_an_image(tmp_path):
    folder_of(tmp_path, ["nv/b.png", "nv/c_lesion.png"])
    assert len(plan_of(tmp_path).images) == 2
    drawn.save(drawn.lesion()[1], tmp_path / "nv/b_lesion.png")
    assert list(reasons_in(plan_of(tmp_path))) == ["nv/c_lesion.png"]


@pytest.mark.parametrize("column", ["age", "lesion_id"])
def test_a_table_without_labels_leaves_them_to_the_folders(tmp_path, column):
    folder_of(tmp_path, ["benign/a.png", "malignant/b.png"], f"image,{column}\na,45\nb,60")
    assert list(classes_in(plan_of(tmp_path)).values()) == ["benign", "malignant"]


def test_named_tables_are_joined_and_a_named_folder_gives_the_masks(tmp_path):
    images = folder_of(tmp_path / "images", ["a.png", "outlines/a.png"])
    (tmp_path / "truth.txt").write_text("image,dx\na,mel\n")
    (tmp_path / "more.csv").write_text("image,lesion_id\na,L1\n")
    tables = [tmp_path / "truth.txt", tmp_path / "more.csv"]
    (image,) = plan_of(images, labels=tables, masks=images / "outlines").images
    assert (image.label, image.lesion, image.mask.path) == ("mel", "L1", "a.png")


def test_each_bad_file_is_named_with_its_cause_and_the_rest_is_kept(tmp_path):
    table = "image,dx,split\ngood,mel,\nbroken,nv,\nblank,,\ngone,nv,\n"
    table += "twice,mel,\ntwice,nv,\nodd,nv,fold1"
    names = ["good.png", "blank.png", "unlisted.png", "twice.png", "odd.png", "x_segmentation.png"]
    folder_of(tmp_path, names, table)
    (tmp_path / "broken.jpg").write_text("<html>")
    drawn.save(drawn.lesion()[1].resize((50, 90)), tmp_path / "good_segmentation.png")

    plan = plan_of(tmp_path)

    assert [(image.file.path, image.mask) for image in plan.images] == [("good.png", None)]
    expected = {
        "broken.jpg": "not an image",
        "blank.png": "no label in labels.csv",
        "unlisted.png": "no label in labels.csv",
        "gone": "no such image",
        "twice.png": "both “mel” and “nv”",
        "odd.png": "“fold1”",
        "good_segmentation.png": "another shape (50×90)",
        "x_segmentation.png": "no image has its name",
    }
    assert reasons_in(plan).keys() == expected.keys()
    for file, cause in expected.items():
        assert cause in reasons_in(plan)[file]


@pytest.mark.parametrize(
    ("names", "table", "cause"),
    [
        ([], "image,dx\na,mel", "holds no images"),
        (["a.png"], None, "a.png: it has no label"),
        (
            ["part1/a.png", "part2/b.png"],
            "image,age,sex\na,4,f\nb,5,m",
            "which column of labels.csv holds",
        ),
    ],
)
def test_a_source_with_nothing_to_import_says_why(tmp_path, names, table, cause):
    with pytest.raises(InputError, match=cause):
        plan_of(folder_of(tmp_path, names, table))


def test_nothing_is_stored_when_a_file_changes_or_the_name_is_taken(home, tmp_path):
    source = Source(path=folder_of(tmp_path / "in", ["mel/a.png", "nv/b.png"]))
    plan, staging = make_plan(source, silent), tmp_path / "staging"
    stage(home, source, plan, staging, silent)
    with home.write() as session:
        session.add(Dataset(name="taken", user_id=(user := owner(session).id)))
    with pytest.raises(InputError, match="already a data set"), home.write() as session:
        store(home, session, plan, staging, datasets.create(session, "taken", user))

    drawn.save(drawn.lesion(seed=9)[0], source.path / "nv/b.png")
    with pytest.raises(InputError, match=r"nv/b\.png has changed"):
        stage(home, source, plan, staging, silent)

    assert not (home.folder / "files").exists()
    with home.read() as session:
        assert session.scalar(select(func.count(Dataset.id))) == 1


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Melanoma, NOS", "mel"),
        ("Naevus", "nv"),
        ("basal_cell_carcinoma", "bcc"),
        ("Benign", "benign"),
        ("reed or spitz nevus", "nv"),
        ("Solar or actinic keratosis", "akiec"),
        ("nodular melanoma", "mel"),
        ("melanoma?", "melanoma?"),
        ("non-melanoma", "non-melanoma"),
        ("melanoma or nevus", "melanoma or nevus"),
    ],
)
def test_labels_map_to_classes(label, expected):
    assert class_of(label) == expected


keys = st.none() | st.sampled_from("abcdefgh")


@given(st.lists(st.tuples(keys, keys, st.sampled_from("xy")), min_size=1, max_size=30))
def test_no_patient_or_lesion_is_dealt_into_two_splits(rows):
    images = [
        SimpleNamespace(patient=p, lesion=le, look=str(n)) for n, (p, le, _) in enumerate(rows)
    ]
    splits = complete_splits([None] * len(rows), split_groups(images), [row[2] for row in rows])
    seen = {}
    for image, split in zip(images, splits, strict=True):
        assert (
            seen.setdefault(image.patient or ("lesion", image.lesion or image.look), split) == split
        )


def test_lesions_numbered_within_each_patient_do_not_join_the_patients():
    images = [SimpleNamespace(patient=name, lesion="1", look=name) for name in "abc"]
    assert len(set(split_groups(images))) == 3


def test_each_class_is_split_70_15_15():
    classes = ["common"] * 200 + ["rare"] * 20
    counts = Counter(zip(classes, complete_splits([None] * 220, range(220), classes), strict=True))
    assert [counts["common", split] for split in Split] == [140, 30, 30]
    assert [counts["rare", split] for split in Split] == [14, 3, 3]


def test_a_given_split_without_validation_lends_training_images():
    splits = complete_splits([None] + [Split.TRAIN] * 19 + [Split.TEST] * 5, range(25), ["x"] * 25)
    assert Counter(splits[:20]) == {Split.TRAIN: 17, Split.VAL: 3}
    assert splits[20:] == [Split.TEST] * 5


def test_the_real_external_set(real_data):
    summary = plan_of(real_data / "isic2017").summary()
    assert (summary.classes, summary.masks, summary.skipped) == ({"mel": 129, "nv": 367}, 496, [])
