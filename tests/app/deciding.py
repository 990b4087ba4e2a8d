DATASET, RUN = "/api/v1/datasets/1", "/api/v1/runs/1"


def decide(client, places, verdict, reason=None, action=None):
    decisions = [
        {"image_id": each["image_id"], "box": each["box"], "verdict": verdict, "reason": reason}
        for each in places
    ]
    return client.post(f"{DATASET}/decisions", json={"action": action, "decisions": decisions})


def undo(client, action=None):
    return client.post(f"{DATASET}/decisions/undo", json={"action": action})


def patches(client, run=1, **filters):
    response = client.get(f"/api/v1/runs/{run}/review/patches", params=filters)
    return response.raise_for_status().json()["items"]


def place(patch):
    return patch["image_id"], tuple(patch["box"])


def standing(client):
    found = client.get(f"{DATASET}/decisions").json()["standing"]
    return {place(each): each["verdict"] for each in found}
