"""Four browsers answer 200 faces while nights run. Each notes the face that it was shown, and what it answered."""

import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from benchmarks import generated, report
from storage.archive import Archive

EDITORS, ANSWERS = ("A", "B", "C", "D"), 50
CUTLINE = [sys.executable, "-m", "cutline", "--archive"]
Answer = tuple[str, str, str, str | None]  # editor, face_id, kind, person


def answer(address: str, editor: str) -> list[Answer]:
    given: list[Answer] = []
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        (page := browser.new_page()).goto(address)
        page.get_by_label("Your name").fill(editor)
        page.keyboard.press("Enter")
        for key, kind in islice(cycle([("1", "name"), ("n", "nobody"), ("1", "name"), ("x", "not_a_face")]), ANSWERS):
            face = page.locator(".item").get_attribute("data-face")
            person = page.locator("[data-key='1']").inner_text().partition("This is ")[2]
            page.keyboard.press(key)
            expect(page.locator(".item")).not_to_have_attribute("data-face", face, timeout=60_000)
            given.append((editor, face, kind, person if kind == "name" else None))
    return given


def night(archive: Archive, wire: Path, number: int) -> None:
    wire.mkdir(exist_ok=True)
    Image.effect_noise((64, 64), 50).save(wire / f"{number}.jpg")
    subprocess.run([*CUTLINE, archive.folder, "run", wire], check=True, capture_output=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(EDITORS)) as pool:
        archive, wire, nights = Archive(Path(scratch, "archive")), Path(scratch, "wire"), 0
        generated.Agency(20_000).fill(archive)
        night(archive, wire, nights)
        with subprocess.Popen([*CUTLINE, archive.folder, "review", "--port", "0"], stdout=subprocess.PIPE) as server:
            try:
                address = server.stdout.readline().split()[-1].decode()
                editors = [pool.submit(answer, address, editor) for editor in EDITORS]
                while not all(editor.done() for editor in editors):
                    night(archive, wire, nights := nights + 1)
                given = [each for editor in editors for each in editor.result()]
            finally:
                server.terminate()
        log = archive.table("SELECT editor, face_id, kind, person FROM decisions").to_pylist()
        stored = [tuple(row.values()) for row in log]
        standing = archive.table("SELECT face_id, person FROM named_faces WHERE origin = 'editor'").to_pylist()
        named = {(face, person) for _, face, _, person in given if person}
        lost = len(set(given) - set(stored)) + len(named - {tuple(row.values()) for row in standing})
        doubled = sum(times > 1 for times in Counter(row["face_id"] for row in log).values())
        counts = len(given), nights, lost, doubled, len(set(stored) - set(given))
    report.table(["Answers", "Nights meanwhile", "Lost", "Doubled", "Misplaced"], [counts])
    sys.exit(any(counts[2:]))


if __name__ == "__main__":
    main()
