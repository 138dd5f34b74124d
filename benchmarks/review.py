"""How soon the review page answers on a generated archive of a million faces."""

import re
import tempfile
from pathlib import Path

from fastapi.testclient import TestClient

from benchmarks import generated, report, scale
from cutline.review.app import create_app
from storage.ids import name_id

HOME = "http://127.0.0.1"


def measure(client: TestClient) -> None:
    page = ""

    def get(address: str) -> None:
        nonlocal page
        page = client.get(address).raise_for_status().text

    def decide() -> None:
        action = {"kind": "nobody", "faces": re.findall(r'data-face="(\w+)"', page)}
        client.post("/decisions", json=action, headers={"Origin": HOME}).raise_for_status()
        get("/")

    steps = {
        "Queue": lambda: get("/"),
        "A decision, and the next face": decide,
        "People": lambda: get("/people"),
        "The person with 5% of the faces": lambda: get(f"/people/{name_id(generated.name_of(0))}"),
        "Groups": lambda: get("/groups"),
        "Photos, by a word": lambda: get("/photos?q=777"),
        "Photos of one person, best first": lambda: get(f"/photos?person={generated.name_of(9)}&alone=1"),
        "Inbox": lambda: get("/inbox"),
        "History": lambda: get("/history"),
    }
    rows = [(label, report.seconds(step), report.seconds(step, repeats=9)) for label, step in steps.items()]
    report.table(["Page", "First time, s", "Then, s"], rows)


def main() -> None:
    with tempfile.TemporaryDirectory(dir=report.CACHE) as scratch:
        archive = scale.named(scale.MILLION, Path(scratch, "archive"))
        measure(
            TestClient(create_app(archive, "secret", "benchmark"), HOME, headers={"Authorization": "Bearer secret"})
        )


if __name__ == "__main__":
    main()
