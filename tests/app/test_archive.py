import pytest

from app.datasets.archive.client import Archive, UnreachableError
from app.datasets.archive.downloading import download
from app.datasets.archive.selection import Selection
from ml.errors import InputError
from ml.progress import silent
from tests import fake_archive
from tests.app.sources import plan_of
from tests.running import Commands

BOTH = Selection(collection=212, diagnoses=["Melanoma", "nv"])


@pytest.fixture
def fake():
    with fake_archive.serving(fake_archive.drawn_images(16)) as archive:
        yield archive


def fetch(fake, folder, wanted=BOTH, tries=4):
    with Archive(fake.url, tries) as archive:
        return download(archive, wanted, folder, silent)


def files_asked(fake):
    return sum(count for path, count in fake.asked.items() if path.startswith("/files/"))


def test_the_size_comes_without_any_file(fake):
    with Archive(fake.url) as archive:
        whole, some = archive.size(BOTH), archive.size(BOTH.model_copy(update={"most": 4}))
    assert (whole.images, whole.bytes) == (32, sum(map(len, fake.files.values())))
    assert (some.images, some.is_estimate, some.collection) == (8, True, "HAM10000")
    assert some.bytes == pytest.approx(whole.bytes / 4, abs=2)
    assert files_asked(fake) == 0


@pytest.mark.parametrize("trouble", ["drop", "cut", (429, 0), (503, None)])
def test_every_image_comes_whole_when_each_first_request_fails(fake, tmp_path, trouble):
    fake.trouble = lambda path, count: trouble if count == 1 else None
    assert fetch(fake, tmp_path) == {}
    assert {file.stem: file.read_bytes() for file in tmp_path.glob("images/*")} == fake.files
    plan = plan_of(tmp_path)
    assert plan.summary().classes == {"mel": 16, "nv": 16}
    assert {(i.licence, i.credit) for i in plan.images} == {("CC-BY-NC", "A clinic, a city")}


def test_it_waits_as_long_as_it_is_told(fake):
    fake.trouble = lambda path, count: (429, 1) if count == 1 else None
    with Archive(fake.url) as archive:
        archive.fetch("collections/212/")
    assert fake.times[1] - fake.times[0] >= 1


def test_omitted_fields_cost_only_their_image(fake, tmp_path):
    first, second, third, fourth, fifth, *_ = fake.entries
    del first["files"], second["metadata"], third["attribution"]
    del third["metadata"]["clinical"]["diagnosis_3"], fake.files[fourth["isic_id"]]
    fifth["isic_id"] = "../../outside"

    missing = fetch(fake, tmp_path / "in", Selection(collection=212))

    assert missing.keys() == {first["isic_id"], fourth["isic_id"]}
    plan = plan_of(tmp_path / "in")
    assert plan.summary().classes == {"mel": 12, "nv": 16}
    assert [each.file for each in plan.skipped] == [f"images/{second['isic_id']}.jpg"]
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_download_goes_on_where_it_stopped(fake, tmp_path):
    fake.trouble = lambda path, count: (500, 0) if files_asked(fake) > 10 else None
    with pytest.raises(UnreachableError, match="is kept"):
        fetch(fake, tmp_path, tries=2)
    had = len(list(tmp_path.glob("images/*")))
    fake.trouble = lambda path, count: None
    fake.asked.clear()

    fetch(fake, tmp_path)

    assert had > 0
    assert fake.asked.total() == files_asked(fake) == 32 - had


def test_a_few_are_drawn_from_all_and_not_the_oldest(fake, tmp_path):
    fetch(fake, tmp_path, Selection(diagnoses=["mel"], most=5))
    names = sorted(file.stem for file in tmp_path.glob("images/*"))
    assert len(names) == 5
    assert names != list(fake.files)[:5]


def test_an_unknown_collection_is_named(fake):
    with Archive(fake.url) as archive, pytest.raises(InputError, match=r"404 to .*collections/9/"):
        archive.size(Selection(collection=9))


def test_the_command_downloads_and_imports(fake, tmp_path):
    commands = Commands(tmp_path, PROTOLOUPE_ARCHIVE_URL=fake.url)
    result = commands.json("download", "--diagnoses", "mel,nv", "--most", 3, "--name", "few")
    assert result["classes"] == {"mel": 3, "nv": 3}
    assert not list(tmp_path.glob("downloads/*"))
