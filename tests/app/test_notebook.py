import re
import shlex
from pathlib import Path

import pytest
from PIL import Image

from ml.errors import InputError
from ml.notebook import Explainer

MANUAL = (Path(__file__).parents[2] / "docs/notebook.md").read_text()


def test_the_manuals_example_gives_what_the_app_gives(
    trained, client, collection, tmp_path, monkeypatch
):
    command, program = re.findall(r"```\w+\n(.*?)```", MANUAL, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    (collection / "images/mel_18.png").copy("mole.jpg")
    trained.json(*shlex.split(command)[1:])

    exec(program, names := {})

    listed = client.get("/api/v1/evaluations/3/images").json()["items"]
    (shown,) = (each for each in listed if each["image"] == "mel_18.png")
    assert names["told"].probabilities["mel"] == pytest.approx(shown["probability"], abs=1e-3)
    assert Image.open("why.png").width == 1000
    with pytest.raises(InputError, match="not a model"):
        Explainer("mole.jpg")
