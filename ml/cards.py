"""The JSON that describes a trained model of any kind."""

import json
from pathlib import Path
from typing import Any

from ml.errors import InputError
from ml.files import write_whole

FORMAT = 1
CARD_FILE, NETWORK_FILE, FAMILIAR_FILE = "model.json", "network.safetensors", "familiar.safetensors"
WEIGHTS_FILE = "weights.safetensors"
"""In an exported model, the backbone's weights if a person named a file."""


def write_card(bundle: Path, contents: dict[str, Any]) -> None:
    write_whole(bundle / CARD_FILE, json.dumps({"format": FORMAT} | contents).encode())


def read_card(bundle: Path) -> dict[str, Any]:
    contents: dict[str, Any] = json.loads((bundle / CARD_FILE).read_bytes())
    if contents.pop("format") > FORMAT:
        raise InputError("This model was made by a later Protoloupe. Upgrade to open it.")
    return contents
