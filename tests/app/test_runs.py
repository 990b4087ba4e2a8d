import io
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from PIL import Image as Picture
from sqlalchemy import select, update

from app.accounts.service import owner
from app.database import Table, now
from app.datasets.models import Dataset, Image, Label
from app.explanations import service as explanations
from app.explanations.models import Upload
from app.operations.housekeeping import tidy
from app.runs import service as runs
from tests import drawn

TEST_EVALUATION = "/evaluations/3"


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"dataset": "other"}, "Data sets: drawn"),
        ({"classes": ["mel"]}, "at least two classes"),
        ({"classes": ["mel", "df"]}, "no class “df”"),
        ({"recipe": "slow"}, "quick, best, paper, black-box"),
        ({"backbone": "vgg"}, "resnet18, resnet50"),
        ({"weights": "0" * 64}, "not in this installation"),
        ({"recipe": "best", "backbone": "resnet18"}, "Choose the backbone dinov2"),
        ({"settings": {"close_ups.views": 2}}, "no setting “close_ups.views”"),
        ({"recipe": "black-box", "valid_set": "mine"}, "cannot take a valid set"),
        ({"recipe": "black-box", "settings": {"head.depth": 8}}, "no setting “head.depth”"),
        ({"valid_set": 7}, "no valid set 7"),
        ({"settings": {"head.prototypes_per_class": 13}}, "“bcc” has 12 training lesions"),
        ({"settings": {"epochs": 3}}, "warm_up.epochs or main.epochs"),
        ({"settings": {"main.epochs": "many"}}, "main.epochs: Input should be a valid integer"),
        ({"settings": {"main.add_on_rate": "nan"}}, "main.add_on_rate"),
        ({"settings": {"head.top_k": 300}}, "256 cells"),
        ({"settings": {"encoder.blocks": "3, 13"}}, "blocks 1 to 12"),
    ],
)
def test_a_bad_choice_is_refused_before_it_is_queued(client, choices, cause):
    response = client.post("/api/v1/runs", json={"dataset": "drawn"} | choices)
    assert cause in response.json()["detail"]
    assert len(client.get("/api/v1/runs").json()) == 1


def test_a_lesion_that_is_also_held_out_is_not_trained_on(site, client):
    with site.home.write() as session:
        session.execute(update(Image).filter_by(name="mel_0.png").values(lesion="lesion_mel_18"))
    run_id = client.post("/api/v1/runs", json={"dataset": 1}).json()["id"]
    with site.home.read() as session:
        frozen = runs.inputs_of(site.home, session.get_one(runs.Run, run_id))
    names = {image.name for image in frozen.images}
    assert ("mel_0.png" in names, "mel_18.png" in names, frozen.summary.leaked) == (False, True, 1)


def test_the_gallery_agrees_with_the_confusion_matrix_and_each_explanation(client):
    evaluation = client.get(f"/api/v1{TEST_EVALUATION}").json()

    def gallery(**filters):
        return client.get(f"/api/v1{TEST_EVALUATION}/images", params=filters).json()["items"]

    classes = list(evaluation["recall"])
    counts = [[len(gallery(predicted=b, **{"class": a})) for b in classes] for a in classes]
    assert counts == evaluation["confusion"] == [[4, 0], [0, 4]]
    assert (len(gallery(outcome="correct")), gallery(outcome="mistakes")) == (8, [])
    assert gallery(confidence="sure") == [each for each in gallery() if each["probability"] >= 0.9]
    assert gallery(confidence="unsure")[::-1] == [
        each for each in gallery() if each["probability"] < 0.7
    ]
    for item in gallery():
        told = client.get(f"/api/v1{TEST_EVALUATION}/images/{item['image_id']}").json()
        assert told["probabilities"][item["prediction"]] == pytest.approx(item["probability"])


def test_names_stay_text_on_every_page(site, client):
    markup = "<i>x</i>\"'"
    with site.home.write() as session:
        session.execute(update(Dataset).values(name=markup))
        session.execute(update(Image).values(name=markup))
        session.execute(update(Label).filter_by(class_name="bcc").values(class_name=markup))
    image_id = client.get(f"/api/v1{TEST_EVALUATION}/images").json()["items"][0]["image_id"]
    pages = ["/", "/datasets/1", "/runs/new", "/runs/1", "/runs/1/review", TEST_EVALUATION]
    pages += ["/datasets/1/masks", "/datasets/1/images/1/mask", "/sweeps/new", "/comparison?run=1"]
    for path in [*pages, f"{TEST_EVALUATION}/images/{image_id}"]:
        text = client.get(path).raise_for_status().text
        assert "&lt;i&gt;x" in text, path
        assert "<i>" not in text, path


def test_the_gallery_outlines_the_mask(client):
    def greens(outline):
        content = client.get(
            "/api/v1/datasets/1/images/1/picture", params={"outline": outline}
        ).content
        pixels = Picture.open(io.BytesIO(content)).get_flattened_data()
        return sum(green > red + 60 for red, green, _ in pixels)

    assert greens(False) == 0 < greens(True)


def test_an_unreadable_upload_is_named_and_not_kept(site, client):
    response = client.post("/api/v1/runs/1/explanations", files={"file": ("notes.jpg", b"text")})
    assert "notes.jpg cannot be explained" in response.json()["detail"]
    assert not list(site.home.folder.glob("uploads/*"))


def test_an_upload_is_private_and_goes_after_a_day(site, client):
    home = site.home
    with home.write() as session:
        user, run = owner(session), runs.finished(session, 1)
    old, new = (
        explanations.receive(home, user, run, "a.png", drawn.encoded(drawn.lesion()[0]))
        for _ in "12"
    )
    with home.write() as session:
        session.get_one(Upload, old.id).created_at = now() - timedelta(hours=25)

    tidy(home)

    assert list(home.folder.glob("uploads/*")) == [home.folder / new.file]
    with home.read() as session:
        assert session.scalars(select(Upload.id)).all() == [new.id]
    assert client.get(f"/api/v1/uploads/{new.id}/picture").status_code == 404


def test_the_migrations_make_the_schema_that_the_code_expects(home):
    with home.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []
