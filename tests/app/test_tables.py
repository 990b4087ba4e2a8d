import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.datasets.importing.columns import AmbiguousTableError
from ml.errors import InputError
from tests.app.sources import classes_in, folder_of, plan_of, reasons_in, workbook

TWO = {"a.png": "mel", "b.png": "nv"}


@pytest.mark.parametrize(
    "table",
    [
        "\ufeffImage ID;Diagnosis\r\n A.PNG ; Melanoma, NOS\r\n;\r\nb.png;clark nevus\r\n",
        "Our study,,\n\nlabel,age,file\nMEL,40,pictures\\a.png\nNV,50,pictures/b.png\n",
        "a\tmel\nb\tnv\n",
        "gone,mel\na,mel\nb,nv\n",
        "id,filename,label\nb,a.png,mel\na,b.png,nv\n",
        "image_id\tdx\r\na\tmel\r\nb\tnv\r\n".encode("utf-16"),
        "Study\nFoto;Alter;Befund\na;40;melanoma\nb;50;nevus\n",
        "image,family_melanoma,dx\na,0,mel\nb,1,nv\n",
        "image,label,dx\na,1,mel\nb,0,nv\n",
        "image;MEL;NV;hair\na;1,0;0,0;1\nb;0,0;1,0;1\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, table):
    assert classes_in(plan_of(folder_of(tmp_path, TWO, table))) == TWO


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    return folder_of(tmp_path_factory.mktemp("numbered"), ["007.png", "012.png"])


@given(
    mark=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from([[], [["Images, 2024"], []], [["Study", "image"]]]),
    spell=st.sampled_from(["{}", "{:03}", "{}.0", "{:03}.PNG", " {:05} "]),
    order=st.permutations(range(3)),
    case=st.sampled_from([str.upper, str.lower, str.title]),
)
def test_no_way_of_saving_changes_the_reading(
    numbered, mark, quoting, encoding, title, spell, order, case
):
    rows = [("image", "diagnosis", "lesion id")]
    rows += [(spell.format(7), "melanoma, NOS", "7x"), (spell.format(12), "nevus", "8x")]
    text = io.StringIO()
    lines = title + [[case(row[at]) for at in order] for row in rows]
    csv.writer(text, delimiter=mark, quoting=quoting).writerows(lines)
    (numbered / "table.csv").write_bytes(text.getvalue().encode(encoding))
    plan = plan_of(numbered)
    assert classes_in(plan) == {"007.png": "mel", "012.png": "nv"}
    assert [image.lesion.lower() for image in plan.images] == ["7x", "8x"]


def test_a_workbook_is_read_from_the_sheet_that_names_images(tmp_path):
    rows = [["Our study"], [], [None, "File", "Class"], [None, 7, "mel"], [None, 12.0, " nv "]]
    workbook(tmp_path / "Labels.XLSX", [["notes", "none"]], rows)
    plan = plan_of(folder_of(tmp_path, ["007.png", "012.png"]))
    assert classes_in(plan) == {"007.png": "mel", "012.png": "nv"}


@pytest.mark.parametrize(
    ("table", "fact", "answer"),
    [
        ("image,first,second\na,mel,nv\nb,nv,nv", "label", "First"),
        ("image,label,diagnosis\na,nv,mel\nb,mel,nv", "label", "diagnosis"),
        ("before,after,dx\nb,a,mel\na,b,nv", "image", "after"),
    ],
)
def test_an_ambiguous_table_asks_and_takes_the_answer(tmp_path, table, fact, answer):
    folder_of(tmp_path, TWO, table)
    with pytest.raises(AmbiguousTableError) as raised:
        plan_of(tmp_path)
    assert raised.value.question.fact == fact
    assert answer.lower() in raised.value.question.examples
    assert classes_in(plan_of(tmp_path, columns={fact: answer})) == TWO
    with pytest.raises(InputError, match="No table has a column “other”"):
        plan_of(tmp_path, columns={fact: "other"})


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("image,dx,lesion\na,Melanoma, NOS,1\nb,nv,2\nc,nv,3", "more cells than the header"),
        ("image,MEL,NV\na,1,1\nb,0,1", "ticks several classes"),
        ("image,MEL,NV\na,0,0\nb,0,1", "no label"),
        ("image_id,melanoma,seborrheic_keratosis\na,,0\nb,0,0\nc,1,0", "no label"),
        ("image,MEL,NV\na,#REF!,0\nb,0,1\nc,1,0\nd,1e0,0", "“#REF!” under MEL"),
    ],
)
def test_a_row_that_cannot_be_trusted_is_skipped(tmp_path, table, cause):
    plan = plan_of(folder_of(tmp_path, TWO, table))
    assert classes_in(plan) == {"b.png": "nv"}
    assert cause in reasons_in(plan)["a.png"]


def test_a_folder_that_only_mentions_a_class_labels_nothing(tmp_path):
    assert classes_in(plan_of(folder_of(tmp_path / "Nevi", ["a.png"]))) == {"a.png": "nv"}
    with pytest.raises(InputError, match="it has no label"):
        plan_of(folder_of(tmp_path / "in", ["melanoma study/a.png"]))


def test_the_names_of_tables_give_the_split(tmp_path):
    for name, image in (("train", "a"), ("val_labels", "b"), ("Test", "c")):
        (tmp_path / f"{name}.csv").write_text(f"image,dx\n{image},mel")
    plan = plan_of(folder_of(tmp_path, ["a.png", "b.png", "c.png"]))
    assert [image.split for image in plan.images] == ["train", "val", "test"]


@pytest.mark.parametrize(
    ("folders", "table"),
    [(["0", "1"], "image,age\na,50\nb,60"), (["mel", "nv"], "image,category\na,x\nb,y")],
)
def test_a_column_does_not_silently_beat_class_folders(tmp_path, folders, table):
    folder_of(tmp_path, [f"{folders[0]}/a.png", f"{folders[1]}/b.png"], table)
    with pytest.raises(AmbiguousTableError):
        plan_of(tmp_path)
    assert list(classes_in(plan_of(tmp_path, columns={"label": ""})).values()) == folders


@pytest.mark.parametrize(
    ("names", "tables"),
    [
        (["train_set/site/mel/a.png", "test_set/site/nv/b.png"], {}),
        (["x/a.png", "y/b.png"], {"t.csv": "image,Befund,dataset\na,mel,train\nb,nv,test"}),
        (["a.png", "b.png"], {"all.csv": "image,dx\na,mel", "x_Test_y.csv": "image,dx\nb,nv"}),
        (["train/1.png", "test/1.png"], {"train.csv": "id,dx\n1,mel", "test.csv": "id,dx\n1,nv"}),
    ],
)
def test_a_given_test_set_stays_one(tmp_path, names, tables):
    for name, table in tables.items():
        (tmp_path / name).write_text(table)
    images = {image.file.path: image for image in plan_of(folder_of(tmp_path, names)).images}
    assert [(images[n].label, images[n].split) for n in names] == [("mel", "train"), ("nv", "test")]


def test_a_damaged_workbook_is_named(tmp_path):
    (tmp_path / "labels.xlsx").write_text("not a workbook")
    with pytest.raises(InputError, match=r"labels\.xlsx cannot be used: it is damaged"):
        plan_of(folder_of(tmp_path, TWO))
