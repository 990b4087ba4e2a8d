import pytest

from tests import faults
from tests.stack import COMPOSE, Stack


@pytest.mark.parametrize("mode", [pytest.param("embedded", marks=pytest.mark.slow), "team"])
def test_nothing_is_lost_whatever_is_killed(mode, backup_file, tmp_path, request):
    if mode == "team":
        request.getfixturevalue("server_programs")
    # The embedded mode's other kills are in test_serving.
    order = [faults.wipe_broker, faults.restart_database] + [faults.kill_worker] * (mode == "team")
    with Stack(tmp_path, backup_file, team=mode == "team", PROTOLOUPE_LEASE_SECONDS="3") as stack:
        faults.endure(stack, order, seed=0)
        checks = ("--only", "database", "--only", "broker", "--only", "worker-here")
        assert all(each["ok"] for each in stack.commands.json("doctor", *checks))


def test_the_containers_expose_only_the_web_and_hold_no_secret():
    services = COMPOSE["services"]
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert ports == ["127.0.0.1:8000:8000"]
    assert services["database"]["networks"] == services["broker"]["networks"] == ["inner"]
    names = {name for service in services.values() for name in service.get("environment", ())}
    assert not [name for name in names if name.endswith(("PASSWORD", "SECRET", "TOKEN"))]
