import zipfile

import pytest

from app.datasets.importing import limits
from ml.errors import InputError
from tests import drawn
from tests.app.sources import folder_of, plan_of, reasons_in, workbook


def test_a_file_past_the_size_limit_is_skipped(tmp_path, monkeypatch):
    folder_of(tmp_path, ["mel/a.png"])
    (tmp_path / "mel/big.png").write_bytes(bytes(2**20 + 1))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    assert reasons_in(plan_of(tmp_path)) == {"mel/big.png": "it is larger than 1 MB"}


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("MAX_FILES", "more than 2 files"),
        ("MAX_UNPACKED_BYTES", "GB, unpacked"),
        ("MAX_ROWS", "more than 2 rows"),
        ("MAX_COLUMNS", "more than 2 columns"),
        ("MAX_CELLS", "more than 2 cells"),
        ("MAX_TABLE_BYTES", "larger than"),
        ("MAX_CLASSES", "3 classes"),
    ],
)
def test_a_source_past_a_limit_is_refused(tmp_path, monkeypatch, limit, cause):
    table = "image,dx,age\na,mel,1\nb,nv,2\nc,df,3\n"
    folder = folder_of(tmp_path / "in", ["a.png", "b.png", "c.png"], table)
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match=cause):
        plan_of(drawn.zipped(folder, tmp_path / "in.zip"))


def test_a_workbook_with_too_many_rows_is_refused(tmp_path, monkeypatch):
    workbook(tmp_path / "labels.xlsx", [["image", "dx"], *[["a", "mel"]] * 3])
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="more than 2 rows"):
        plan_of(folder_of(tmp_path, ["a.png"]))


def test_no_path_in_a_zip_or_a_table_leads_outside(tmp_path):
    folder_of(tmp_path, ["secret.png"])
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("../../a.png", drawn.encoded(drawn.lesion()[0]))
        archive.writestr("t.csv", f"image,dx\na,mel\n../secret.png,nv\n{tmp_path}/secret.png,nv")
    plan = plan_of(tmp_path / "in.zip")
    assert [image.label for image in plan.images] == ["mel"]
    assert len(plan.skipped) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.zip", "secret.png"]
