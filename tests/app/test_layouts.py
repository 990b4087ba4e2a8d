"""Small stand-ins for each publisher's download, and their real tables."""

import csv
import re
import shutil
import zipfile
from pathlib import PurePosixPath

import pytest

from app.datasets.classes import class_of
from tests import drawn
from tests.app.sources import folder_of, plan_of, workbook


def read(plan):
    assert plan.skipped == []
    return {PurePosixPath(i.file.path).stem: (class_of(i.label), bool(i.mask)) for i in plan.images}


def ticked(row):
    (name,) = (name.lower() for name, value in row.items() if value in ("1", "1.0"))
    return {"ak": "akiec"}.get(name, name)


WORDS = {"nevus": "nv", "melanoma": "mel", "basal": "bcc", "pigmented": "bkl"}
TRUTH = {
    "HAM10000_metadata.csv": lambda row: row["dx"],
    "ISBI2016_ISIC_Part3_Training_GroundTruth.csv": lambda row: row["label"],
    "ISIC-2017_Training_Part3_GroundTruth.csv": lambda row: {"10": "mel", "01": "bkl", "00": "nv"}[
        row["melanoma"][0] + row["seborrheic_keratosis"][0]
    ],
    "ISIC2018_Task3_Training_GroundTruth.csv": ticked,
    "ISIC_2019_Training_GroundTruth.csv": ticked,
    "ISIC_2020_Training_GroundTruth_v2.csv": lambda row: row["benign_malignant"],
    "isic-archive-export-older.csv": lambda row: WORDS[row["diagnosis"].split()[0]],
    "isic-archive-export.csv": lambda row: WORDS[re.match(r"\w+", row["diagnosis_3"])[0].lower()],
}


@pytest.mark.parametrize("name", TRUTH)
def test_each_published_table_is_read_rightly(real_data, tmp_path, name):
    tables = [real_data / "label-files" / name]
    if "2019" in name:
        tables.append(tables[0].with_name("ISIC_2019_Training_Metadata.csv"))
    rows = {}
    for table in tables:
        with table.open() as file:
            for row in csv.DictReader(file, ["image", "label"] if "2016" in name else None):
                image = next(value for value in row.values() if value.startswith("ISIC_"))
                rows[image] = rows.get(image, {}) | row
    folder_of(tmp_path, [f"{image}.jpg" for image in rows])

    plan = plan_of(tmp_path, labels=tables)

    assert read(plan) == {image: (TRUTH[name](row), False) for image, row in rows.items()}
    for image in plan.images:
        row = rows[image.file.path.removesuffix(".jpg")]
        expected = (row.get(key) or None for key in ("lesion_id", "patient_id", "attribution"))
        assert (image.lesion, image.patient, image.credit) == tuple(expected)


def test_ham10000_as_folders_and_as_the_zips_that_it_comes_in(tmp_path):
    parts = ["HAM10000_images_part_1", "HAM10000_images_part_2", "HAM10000_segmentations"]
    names = ["ISIC_1.jpg", "ISIC_2.jpg", "ISIC_1_segmentation.png"]
    root = folder_of(tmp_path / "ham", map("/".join, zip(parts, names, strict=True)))
    (root / "HAM10000_metadata").write_text("lesion_id,image_id,dx\nH1,ISIC_1,mel\nH2,ISIC_2,nv")
    expected = {"ISIC_1": ("mel", True), "ISIC_2": ("nv", False)}
    shutil.copytree(root / parts[0], twice := root / parts[0].lower(), dirs_exist_ok=True)
    assert read(plan_of(root)) == expected

    for part in parts:
        drawn.zipped(root / part, root / f"{part}.zip")
        shutil.rmtree(root / part)
    shutil.rmtree(twice, ignore_errors=True)
    assert read(plan_of(root)) == expected
    assert read(plan_of(drawn.zipped(root, tmp_path / "all.zip"))) == expected


def test_isic_2017_with_superpixels_and_a_mask_folder(tmp_path):
    data, truth = "ISIC-2017_Training_Data", "ISIC-2017_Training_Part1_GroundTruth"
    names = [f"{data}/ISIC_1.jpg", f"{data}/ISIC_1_superpixels.png", f"{data}/ISIC_2.jpg"]
    table = "image_id,melanoma,seborrheic_keratosis\nISIC_1,0.0,0.0\nISIC_2,1.0,0.0"
    folder_of(tmp_path, [*names, f"{truth}/ISIC_1_segmentation.png"], table)
    (tmp_path / data / "metadata.csv").write_text("image_id,age_approximate\nISIC_1,55\nISIC_2,30")
    assert read(plan_of(tmp_path)) == {"ISIC_1": ("nv", True), "ISIC_2": ("mel", False)}


def test_an_archive_download_with_its_licences(tmp_path):
    table = "isic_id,copyright_license,diagnosis_1,diagnosis_2,diagnosis_3\n"
    table += "ISIC_1,CC-0,Benign,Benign soft tissue proliferations - Vascular,\n"
    table += "ISIC_2,CC-BY,Malignant,Malignant melanocytic proliferations (Melanoma),\n"
    folder_of(tmp_path, ["ISIC_1.jpg", "ISIC_2.jpg"], table)
    (tmp_path / "licenses").mkdir()
    for name in ("attribution.txt", "licenses/CC-0.txt"):
        (tmp_path / name).write_text("Some words, and more.\n")
    plan = plan_of(tmp_path)
    assert read(plan) == {"ISIC_1": ("vasc", False), "ISIC_2": ("mel", False)}
    assert [image.licence for image in plan.images] == ["CC-0", "CC-BY"]
    assert not any(".txt" in note for note in plan.notes)


PH2_TEXT = """\
||   Name || Histological Diagnosis || Clinical Diagnosis || Asymmetry | Streaks ||   Colors ||
|| IMD003 ||                        ||                  0 ||         0 |       A ||        4 ||
|| IMD004 ||                        ||                  1 ||         1 |       A ||     3  4 ||
|| IMD005 ||        Lentigo Maligna ||                  2 ||         0 |       P ||  1  4  6 ||

||--------------------------------------||
Legend:
    0 - Common Nevus;
    2 - Melanoma.
"""
PH2_SHEET = [
    ["Legend", "X", "Present"],
    [None, None, "Clinical Diagnosis"],
    ["Image Name", "Histological Diagnosis", "Common Nevus", "Atypical Nevus", "Melanoma", "White"],
    ["IMD003", None, "X", None, None, "X"],
    ["IMD004", None, None, "X", None, None],
    ["IMD005", "Lentigo Maligna", None, None, "X", "X"],
]


@pytest.mark.parametrize("tables", ["txt", "xlsx", "txt and xlsx"])
def test_ph2(tmp_path, tables):
    parts = "{0}_Dermoscopic_Image/{0}", "{0}_lesion/{0}_lesion", "{0}_roi/{0}_R1_Label4"
    cases = ["IMD003", "IMD004", "IMD005"]
    folder_of(tmp_path, [f"PH2 Dataset images/{c}/{p.format(c)}.bmp" for c in cases for p in parts])
    if "txt" in tables:
        (tmp_path / "PH2_dataset.txt").write_text(PH2_TEXT)
    if "xlsx" in tables:
        workbook(tmp_path / "PH2_dataset.xlsx", PH2_SHEET)
    expected = {"IMD003": ("nv", True), "IMD004": ("nv", True), "IMD005": ("mel", True)}
    assert read(plan_of(tmp_path)) == expected


def test_derm7pt(tmp_path):
    names = ["NEL/Nel025", "NEL/Nel026", "FCl/Fcl067", "FCl/Fcl068", "A/Aa1"]
    folder_of(tmp_path, [f"release_v0/images/{name}.JPG" for name in names])
    (meta := tmp_path / "release_v0/meta").mkdir()
    (meta / "meta.csv").write_text(
        "case_num,diagnosis,clinic,derm\n"
        "1,melanoma (less than 0.76 mm),NEL/NEL025.JPG,NEL/Nel026.jpg\n"
        "2,reed or spitz nevus,FCL/Fcl067.jpg,FCL/Fcl068.jpg\n"
        "3,lentigo,A/Aa1.jpg,A/Aa1.jpg\n"
    )
    for split, row in (("train", 2), ("valid", 0), ("test", 1)):
        (meta / f"{split}_indexes.csv").write_text(f"indexes\n{row}\n")
    plan = plan_of(tmp_path)
    assert read(plan) == {
        "Aa1": ("lentigo", False),
        "Fcl068": ("nv", False),
        "Nel026": ("mel", False),
    }
    assert [image.split for image in plan.images] == ["train", "test", "val"]


def test_names_in_a_zip_from_macos_match_the_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "mac.zip", "w") as archive:
        archive.writestr("Mu??ller.png", drawn.encoded(drawn.lesion()[0]))
        archive.writestr("labels.csv", "image,dx\nMüller,mel\n".encode("utf-8-sig"))
    path.write_bytes(path.read_bytes().replace(b"Mu??", "Mu\u0308".encode()))
    assert read(plan_of(path)) == {"Müller": ("mel", False)}
