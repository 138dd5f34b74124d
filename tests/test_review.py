"""The review page, in Chromium, as an editor uses it."""

import contextlib
import re
import shutil

import httpx
import pytest
import studio
from playwright.sync_api import expect, sync_playwright
from processes import eventually, running

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@contextlib.contextmanager
def served(cutline):
    with running("cutline", "review", "--port", 0, "--editor", "desk", "--archive", cutline.archive.folder) as process:
        yield eventually(lambda: re.search(r"http://[\d.:]+", process.log.read_text()))[0]


@contextlib.contextmanager
def opened(browser, cutline):
    faults = []
    with served(cutline) as address, browser.new_context(base_url=address) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto("/")
        yield page
    assert faults == []


@pytest.fixture
def page(browser, demo):
    with opened(browser, demo) as page:
        yield page


def told(page, text):
    expect(page.locator("#notice")).to_contain_text(text)


def fill(page, label, text):
    page.get_by_label(label).first.fill(text)
    page.keyboard.press("Enter")


def test_a_correction_holds_through_a_rerun_and_is_undone(page, demo):
    face = page.locator("[data-face]").get_attribute("data-face")
    query = f"SELECT person, origin FROM named_faces WHERE face_id = '{face}'"
    before = demo.rows(query)
    page.keyboard.press("o")
    page.keyboard.type("Jo Berg\n")
    told(page, "Named 1 face Jo Berg")
    assert page.locator("[data-face]").get_attribute("data-face") != face
    demo("name", "--metric", "pca", "--method", "hungarian")
    assert demo.rows(query) == [{"person": "Jo Berg", "origin": "editor"}]
    page.goto(f"/faces/{face}")
    expect(page.locator("h1")).to_have_text("Jo Berg")
    page.keyboard.press("u")
    told(page, "Undone")
    demo("use", "run-1")
    assert demo.rows(query) == before
    assert demo.values("SELECT DISTINCT editor FROM decisions") == ["desk"]


def test_one_key_answers_and_the_history_takes_it_back(page, demo):
    before = demo.rows("FROM named_faces ORDER BY face_id")
    for key, text in (("y", "Named"), ("n", "none of"), ("x", "not a face")):
        page.keyboard.press(key)
        told(page, text)
    assert demo.values("SELECT kind FROM decisions ORDER BY action_id") == ["name", "nobody", "not_a_face"]
    page.get_by_role("link", name="History").click()
    for undone in (1, 2, 3):
        page.locator(".history button").first.click()
        expect(page.locator(".undone")).to_have_count(undone)
    assert demo.rows("FROM named_faces ORDER BY face_id") == before


def test_people_are_searched_confirmed_renamed_split_and_merged(page, demo):
    first, second = demo.values("SELECT person FROM named_faces GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 2")

    def count(person):
        return demo.values(f"SELECT count(*) FROM named_faces WHERE person = '{person}'")[0]

    own, other = count(first), count(second)
    page.goto("/people")
    fill(page, "Search names", first.upper())
    expect(page.locator(".cards a")).to_have_count(1)
    page.locator(".cards a").click()
    page.locator(".tiles label").first.click()
    page.keyboard.press("n")
    told(page, f"1 face as not {first}")
    page.locator(".tiles label").first.click()
    fill(page, "Someone else", "Jo Berg")
    told(page, "1 face Jo Berg")
    page.keyboard.press("a")
    page.keyboard.press("y")
    told(page, f"{own - 2} faces {first}")
    fill(page, "New name", "Maria Lund")
    expect(page.locator("h1")).to_contain_text("Maria Lund")
    fill(page, "Same person as", second)
    told(page, "Merged")
    assert (count(first), count("Jo Berg"), count("Maria Lund")) == (0, 1, 0) and count(second) > other
    page.keyboard.press("u")
    told(page, "Undone")
    assert (count("Maria Lund"), count(second)) == (own - 2, other)


def test_one_click_names_a_group_of_unnamed_faces(browser, cutline):
    for shot in (1, 2, 3):
        studio.photo(f"wire/{shot}.jpg", 1, 4, shot=shot)
    cutline("run", "wire")
    with opened(browser, cutline) as page:
        expect(page.locator("h1")).to_have_text("Nothing to review")
        page.goto("/groups")
        expect(page.locator(".group")).to_have_count(2)
        fill(page, "Who is this?", "Ann Weller")
        expect(page.locator(".group")).to_have_count(1)
    assert cutline.values("SELECT count(*) FROM named_faces GROUP BY x < 400") == [3]


def test_text_stays_text_and_a_lost_file_has_a_placeholder(browser, cutline):
    name, caption = "Ann <b>Weller</b>", "Ann <b>Weller</b> {{ 7 * 7 }} x<img src=x onerror=alert(1)>"
    photo = studio.photo("a.jpg", 1)
    cutline("run", studio.sheet("manifest.csv", "image names caption", (photo, name, caption)))
    [stored] = cutline.values("SELECT caption FROM photos")
    photo.unlink()
    with opened(browser, cutline) as page:
        expect(page.locator("figcaption p")).to_have_text(stored)
        assert "File missing" in page.request.get(page.locator("img.crop").get_attribute("src")).text()
        page.keyboard.press("o")
        page.keyboard.type("Tom <u x=1>Reyes\n")
        told(page, "Named 1 face")
        for address in ("/people", "/history"):
            page.goto(address)
            expect(page.locator("main")).to_contain_text(cutline.values("SELECT person FROM named_faces")[0])
            assert page.locator("main b, main u").count() == 0


def test_no_page_is_wider_than_a_phone(page, demo):
    page.set_viewport_size({"width": 375, "height": 700})
    for address in ("/", "/people", f"/people/{demo.values('SELECT person_id FROM named_faces')[0]}", "/groups"):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_other_sites_can_neither_read_nor_post(demo):
    action = {"kind": "nobody", "faces": demo.values("SELECT face_id FROM faces LIMIT 1")}
    with served(demo) as address, httpx.Client(base_url=address, trust_env=False, timeout=30) as client:
        assert client.get("/", headers={"Host": "news.example"}).status_code == 403
        for headers in ({}, {"Origin": "http://news.example"}, {"Origin": "null"}):
            assert client.post("/decisions", json=action, headers=headers).status_code == 403
        assert demo.rows("FROM decisions") == []
        assert client.post("/decisions", json=action, headers={"Origin": address}).status_code == 200
        assert client.get("/images/photos/..%2Fcatalogue.json").status_code == 404
        assert client.get(f"/images/faces/{action['faces'][0]}").headers["content-type"] == "image/jpeg"
