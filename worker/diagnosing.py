"""What PyTorch finds on this machine: `python -P -m worker.diagnosing`."""

import json

from app.settings import Settings
from ml.device import choose_compute
from ml.errors import InputError


def device(settings: Settings) -> str:
    try:
        return choose_compute(settings.device).title
    except InputError as error:
        return str(error)


if __name__ == "__main__":
    try:
        compute = choose_compute(Settings().device)
        compute.try_out()
        print(json.dumps([True, compute.title]))
    except (InputError, RuntimeError) as error:
        print(json.dumps([False, str(error)]))
