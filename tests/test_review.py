"""The review page, in Chromium, as editors use it."""

import re
import shutil
from pathlib import Path

import httpx
import pytest
import studio
from axe_playwright_python.sync_playwright import Axe
from browsing import answer, asked, fill, new_person, opened, told
from playwright.sync_api import expect
from processes import eventually, free_port, listening, running

from benchmarks import generated as drawn
from cutline.review.rendering import templates
from storage.ids import name_id


def test_a_correction_holds_through_a_rerun_and_is_asked_again_once_undone(page, generated):
    face = asked(page)
    expect(page.locator("[data-key=s]")).to_be_in_viewport()
    page.keyboard.press("o")
    new_person(page, "Jo Berg")
    told(page, "Named 1 face Jo Berg")
    generated("name")
    page.goto(f"/faces/{face}")
    expect(page.locator(".proposal")).to_contain_text("Jo Berg")
    expect(page.locator(".proposal")).to_contain_text("Named by desk")
    page.keyboard.press("u")
    told(page, "Undone: Named 1 face Jo Berg")
    page.goto("/")
    assert asked(page) == face


def test_no_key_answers_for_a_face_that_is_gone_or_unseen(page, generated):
    skipped, held = asked(page), []
    page.route("**/decisions", lambda route: held.append(route), times=1)
    page.keyboard.type("syoJo Berg")
    told(page, "A key was not used")
    held[0].continue_()
    expect(page.locator(".item")).not_to_have_attribute("data-face", skipped)
    page.locator("[data-new]", has_text="Jo Berg").click()
    told(page, "Jo Berg")
    [decision] = generated.rows("SELECT face_id, person FROM decisions")
    assert decision["person"] == "Jo Berg" and decision["face_id"] != skipped


def test_an_answer_that_was_not_acknowledged_is_sent_again_and_stored_once(page, generated):
    page.route("**/decisions", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("n")
    page.get_by_role("button", name="Send again").click()
    told(page, "none of")
    assert generated.values("SELECT kind FROM decisions") == ["nobody"]


def test_two_editors_get_other_faces_and_never_overwrite_each_other(browser, generated):
    with opened(browser, generated, None) as ann, browser.new_context(base_url=ann.url) as second:
        (tom := second.new_page()).goto("/?token=secret")
        for page, name in ((ann, "Ann"), (tom, "Tom")):
            fill(page, "Your name", name)
            page.wait_for_selector(".item")
        assert asked(ann) != asked(tom)
        tom.goto(f"/faces/{asked(ann)}")
        ann.keyboard.press("x")
        told(ann, "not a face")
        tom.keyboard.press("n")
        told(tom, "Ann changed this")
        own = {"data": {"kind": "undo_own", "action_id": 1}, "headers": {"Origin": tom.url.partition("/faces")[0]}}
        assert "decided by Ann" in tom.request.post("/decisions", **own).text()
        tom.goto("/history?q=ann")
        tom.locator(".history button").click()
        expect(tom.locator(".undone")).to_contain_text("Undone by Tom")
    assert generated.values("SELECT kind FROM decisions ORDER BY action_id") == ["not_a_face", "undo"]


@pytest.mark.slow
def test_people_are_found_split_renamed_and_merged(page, generated):
    first, second = generated.values("SELECT person FROM named_faces GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 2")
    theirs = "SELECT count(*) FROM named_faces WHERE person = '{}'".format
    page.goto("/people")
    fill(page, "Search names", ", ".join(first.upper().split()[::-1]))
    expect(page.locator(".cards a")).to_have_count(1)
    page.locator(".cards a").click()
    page.wait_for_url("**/people/*", wait_until="domcontentloaded")
    page.locator(".own label").nth(-1).click()
    ticked = page.locator(":checked").get_attribute("value")
    page.goto("/history")
    page.go_back()
    expect(page.locator(":checked")).to_have_attribute("value", ticked)
    page.keyboard.press("o")
    new_person(page, "Jo Berg")
    told(page, "1 face Jo Berg")
    generated("name")
    assert generated.values(theirs("Jo Berg")) == [1]
    fill(page, "External id", "Q1")
    told(page, "the id Q1")
    fill(page, "External id", "")
    told(page, "Took away the id")
    fill(page, "New name", second)
    expect(page.locator("#question")).to_contain_text("Merge")
    page.keyboard.press("Enter")  # a second Enter cancels
    expect(page.locator("#question")).to_be_hidden()
    assert generated.values(theirs(first))[0] > 50
    fill(page, "New name", second)
    answer(page, "Merge")
    told(page, "Merged")
    assert generated.values(theirs(first)) == [0]


@pytest.mark.slow
def test_a_namesake_is_split_off_and_the_two_can_be_told_apart(browser, cutline):
    ordinary = [drawn.Photo(5000 + n, [7001], ["Ann Weller"]) for n in range(15)]
    drawn.add(cutline.archive, list(drawn.photos(100)) + ordinary)
    cutline("name")
    with opened(browser, cutline) as page:
        page.goto(f"/people/{name_id('Ann Weller')}")
        for n in range(3):
            page.locator(".tiles label").nth(n).click()
        page.keyboard.type("oAnn Weller")
        page.locator("[data-new]", has_text="Another person called").click()
        told(page, "Named 3 faces Ann Weller")
        cutline("name")
        page.goto("/")
        page.keyboard.type("oann weller\n")
        expect(page.locator("[data-chosen] small")).to_have_text(
            [re.compile(rf"^{faces} · id \w+$") for faces in ("12 faces, 12 unconfirmed", "3 faces")]
        )
    assert cutline.values("SELECT count(*) FROM decisions") == [3]


@pytest.mark.slow
def test_an_alias_finds_its_person_and_an_undone_slip_leaves_no_trace(page, generated):
    known = drawn.name_of(0)
    generated.decide("name from", (known, "The O'Chief"))
    page.keyboard.type("oochief")
    expect(page.locator("[data-chosen] strong")).to_have_text(known)
    page.keyboard.press("Escape")
    page.keyboard.press("o")
    new_person(page, "JO berg")
    told(page, "Named 1 face JO berg")
    page.keyboard.press("u")
    told(page, "Undone")
    page.keyboard.press("o")
    new_person(page, "Jo Berg")
    told(page, "Named 1 face Jo Berg")
    assert generated.values("SELECT person FROM named_faces WHERE origin = 'editor'") == ["Jo Berg"]


def test_a_key_counts_in_the_very_frame_in_which_the_picker_closes(page):
    page.keyboard.press("o")
    close_and_press = """picker => {
        picker.close();
        document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "o", bubbles: true }));
        return picker.open;
    }"""
    assert page.locator("#picker").evaluate(close_and_press)


@pytest.mark.slow
def test_paging_after_an_action_skips_no_face(page, generated, monkeypatch):
    def shown():
        return page.locator(".own input").evaluate_all("boxes => boxes.map(box => box.value)")

    monkeypatch.setitem(templates.env.globals, "PAGE", 5)
    person = name_id(drawn.name_of(0))
    faces = generated.values(f"SELECT face_id FROM named_faces WHERE person_id = '{person}' ORDER BY confidence, 1")
    page.goto(f"/people/{person}")
    page.locator(".tiles label").first.click()
    page.keyboard.press("n")
    told(page, "Marked 1 face as not")
    seen = shown()
    page.get_by_role("link", name="Next").click()
    page.wait_for_url("**after=*", wait_until="domcontentloaded")
    assert seen + shown() == faces[1:11]
    expect(page.locator("[data-key=a]")).to_contain_text(f"these 5 of {len(faces) - 1}")
    page.get_by_role("link", name="Previous").click()
    page.wait_for_url("**sort=doubt", wait_until="domcontentloaded")
    assert shown() == seen


@pytest.mark.slow
def test_lookalikes_are_accepted_and_rejected_and_a_name_is_struck_out(browser, cutline):
    hers = "SELECT origin FROM named_faces WHERE person = 'Ann Weller'"
    theirs = [drawn.Photo(5000 + n, [7001], ["Ann Weller"] * (n > 1)) for n in range(8)]
    drawn.add(cutline.archive, list(drawn.photos(100)) + theirs)
    cutline("name")
    with opened(browser, cutline) as page:
        page.goto(f"/people/{name_id('Ann Weller')}")
        for button, message in (("Accept", "Named 1 face Ann Weller"), ("Reject", "1 face as not Ann Weller")):
            page.locator(".lookalikes label").first.click()
            page.get_by_role("button", name=button).click()
            told(page, message)
        expect(page.locator(".lookalikes")).to_have_count(0)
        assert cutline.values(hers).count("editor") == 1
        page.get_by_role("button", name="Not a person").click()
        answer(page, "Take them out")
        told(page, "is not a person")
        page.goto(f"/photos/{5000:020}")
        expect(page.locator("figcaption")).to_contain_text("File missing")
    assert cutline.values(hers) == []


@pytest.mark.slow
def test_a_double_click_discards_one_group_and_others_keep_their_ticks(page, generated):
    page.goto("/groups")
    page.locator(".group").nth(1).locator("label").first.click()
    page.get_by_role("button", name="Not faces").first.dblclick(delay=150)
    told(page, "not a face")
    expect(page.locator(".group input:not(:checked)")).to_have_count(1)
    first = page.locator(".group input").first.get_attribute("value")
    page.get_by_role("button", name="Skip").first.click()
    expect(page.locator(f"[value='{first}']")).to_have_count(0)
    assert generated.values("SELECT count(DISTINCT action_id) FROM decisions") == [1]


@pytest.mark.slow
def test_a_photo_is_found_mended_and_withdrawn_and_its_text_stays_text(browser, cutline):
    name, caption = "Ann <b>Weller</b>", "Ann <b>Weller</b> {{ 7 * 7 }} x<img src=x onerror=alert(1)>"
    photo = studio.photo("a.jpg", 1)
    cutline("run", shutil.copy(photo, "b.jpg"), studio.sheet("list.csv", "image names caption", (photo, name, caption)))
    photo.unlink()
    with opened(browser, cutline) as page:
        page.goto("/photos?q=weller+a.jpg&person=ann&taken_from=")
        page.locator(".grid a").click()
        expect(page.locator("figcaption p")).to_have_text(*cutline.values("SELECT caption FROM photos"))
        assert (
            page.request.get(page.locator("main img.crop").get_attribute("src")).headers["content-type"] == "image/jpeg"
        )
        page.get_by_role("button", name="Confirm").click()
        told(page, "Named 1 face")
        page.get_by_text("Add a missed face").click()
        box = page.locator("image").bounding_box()
        page.mouse.move(box["x"] + 5, box["y"] + 5)
        page.mouse.down()
        page.mouse.move(box["x"] + 45, box["y"] + 45)
        page.mouse.up()
        page.get_by_role("button", name="Add", exact=True).click()
        page.get_by_role("button", name="Name", exact=True).click()
        page.keyboard.type("weller\n")
        page.locator("[data-chosen]").click()
        expect(page.locator("#question")).to_contain_text("two faces in one photo")
        assert page.locator("main b, dialog b").count() == 0
        answer(page, "Cancel")
        page.get_by_role("button", name="Withdraw").focus()
        page.keyboard.down("Enter")
        expect(page.locator("#question")).to_contain_text("for good")
        for _ in range(3):
            page.keyboard.down("Enter")  # held down
        page.keyboard.up("Enter")
        page.keyboard.press("y")
        assert len(cutline.rows("FROM photos")) == 1
        answer(page, "Withdraw")
        told(page, "is withdrawn")
        expect(page.locator("#notice").get_by_role("button", name="Undo")).to_be_hidden()
        page.goto("/history")
        expect(page.locator(".history strong")).to_have_text(
            [re.compile(f"^{w}") for w in ("Withdrew", "Drew", "Named")]
        )
        expect(page.locator(".history :is(img, button)")).to_have_count(0)
    assert cutline.rows("FROM photos") == []


def test_the_inbox_leads_to_a_killed_photo_which_is_restored(browser, cutline):
    cutline("ingest", studio.blank("a.jpg", xmp=studio.described("PICTURE KILL")))
    with opened(browser, cutline) as page:
        page.goto("/inbox")
        page.get_by_role("link", name="Open the photo").click()
        expect(page.locator(".warning")).to_contain_text("cancelled")
        page.get_by_role("button", name="Restore").click()
        answer(page, "Restore")
        told(page, "Restored")
        page.goto("/history")
        expect(page.locator(".history")).to_contain_text("Restored a.jpg")
    assert cutline.values("SELECT status FROM items") == ["usable"]


def test_a_notice_without_a_photo_is_dismissed_and_comes_back_with_an_undo(browser, cutline):
    Path("wire").mkdir()
    Path("wire/kill.json").write_text('{"uri": "urn:agency:1", "type": "picture", "pubstatus": "canceled"}')
    cutline("ingest", "wire")
    with opened(browser, cutline) as page:
        page.goto("/inbox")
        page.get_by_role("button", name="Dismiss").click()
        expect(page.locator("main")).to_contain_text("Nothing needs you here")
        page.keyboard.press("u")
        expect(page.locator("main")).to_contain_text("urn:agency:1")


@pytest.mark.slow
def test_every_page_is_accessible_and_fits_a_phone(page, generated):
    [face] = generated.rows("SELECT photo_id, person_id FROM named_faces LIMIT 1")
    page.set_viewport_size({"width": 375, "height": 700})
    own = f"photos/{face['photo_id']}", f"people/{face['person_id']}"
    for address in ("?since=2020-01-01&source=gen", "inbox", "photos?q=77", "people?q=bab", "groups", "history", *own):
        page.goto(f"/{address}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, address
        found = Axe().run(page).response["violations"]
        assert [(address, fault["id"]) for fault in found if fault["impact"] in ("serious", "critical")] == []


def test_behind_the_documented_proxy_only_its_editors_are_served(generated):
    nginx = shutil.which("nginx", path="/usr/sbin:/usr/bin") or pytest.skip("nginx is not installed")
    outer, inner = free_port(), free_port()
    manual = (Path(__file__).parents[1] / "docs/review.md").read_text(encoding="utf-8")
    location = re.search(r"(?s)```nginx\n(.*?)```", manual)[1].replace("8765", str(inner)).replace("SECRET", "known")
    Path("editors").write_text("ann:{PLAIN}word\n")
    paths = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    site = f"server {{ listen 127.0.0.1:{outer}; {location} }}"
    Path("nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths} {site} }}"
    )
    public, action = f"http://127.0.0.1:{outer}", {"kind": "nobody", "faces": list(generated.truth)[:1]}
    options = "--port", inner, "--public-url", public, "--editor-header", "X-Editor"
    with (
        running("cutline", "review", *options, "--archive", generated.archive.folder, CUTLINE_REVIEW_SECRET="known"),
        running(nginx, "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"),
        httpx.Client(base_url=public, auth=("ann", "word"), trust_env=False, timeout=30) as client,
    ):
        eventually(lambda: listening(outer) and listening(inner), 30)
        assert client.get(f"http://127.0.0.1:{inner}/", headers={"X-Editor": "tom"}).status_code == 401
        assert client.get("/", headers={"Host": "news.example"}).status_code == 403
        for headers in ({}, {"Origin": "http://news.example"}, {"Origin": "null"}):
            assert client.post("/decisions", json=action, headers=headers).status_code == 403
        assert client.post("/decisions", json=action, headers={"Origin": public, "X-Editor": "tom"}).status_code == 200
    assert generated.values("SELECT editor FROM decisions") == ["ann"]


def test_without_a_proxy_other_sites_can_neither_read_nor_post(page):
    assert page.request.get("/", headers={"Host": "news.example"}).status == 403
    assert page.request.post("/decisions", data={}, headers={"Origin": "http://news.example"}).status == 403
    assert page.request.get("/images/photos/..%2Fcatalogue.json").status == 404


def test_possible_duplicates_are_answered_with_one_key(browser, cutline):
    spelled = [[1], ["Steve Smith"]], [[], ["Steven Smith"]], [[2], ["Ren Cancan"]], [[], ["Cancan Ren"]]
    drawn.add(cutline.archive, [drawn.Photo(n, *photo) for n, photo in enumerate(spelled)])
    cutline("name")
    with opened(browser, cutline) as page:
        page.goto("/people")
        page.get_by_role("link", name="Possible duplicates").click()
        expect(page.locator(".duplicate")).to_have_count(2)
        page.keyboard.press("y")
        told(page, "Merged")
        page.keyboard.press("n")
        told(page, "are two people")
        expect(page.locator(".duplicate")).to_have_count(0)
    assert len(cutline.rows("FROM people")) == 3


@pytest.mark.slow
def test_a_namesake_is_split_off_from_the_inbox_and_told_apart(browser, cutline):
    two = [drawn.Photo(5000 + n, [7001 + (n > 6)], ["Ann Weller"]) for n in range(11)]
    drawn.add(cutline.archive, [*drawn.photos(300), *two])
    cutline("name")
    with opened(browser, cutline) as page:
        page.goto("/inbox")
        page.get_by_role("link", name="See the proposed split").click()
        page.get_by_role("button", name="Split them off").click()
        told(page, "Named 4 faces Ann Weller")
        page.goto("/people?q=ann+weler")
        expect(page.locator(".cards a", has_text=re.compile(r"Ann Weller.*· id ", re.S))).to_have_count(2)
