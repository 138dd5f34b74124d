"""Each key of the review page does what it says, and each message is true."""

import pytest
import studio
from browsing import answer, asked, fill, new_person, opened, told
from playwright.sync_api import expect

from benchmarks import generated as drawn
from cutline.review.actions import apply
from cutline.review.phrases import name_places
from cutline.review.protocol import Action, Outdated
from storage.archive.snapshot import ReviewArchive
from storage.desk import history, queue
from storage.desk.photos import ShownFace, faces_in
from storage.errors import CutlineError
from storage.ids import name_id
from storage.subjects import decisions
from storage.subjects.people import Resolved
from tasks.desk.questions import PhotoQuestion

ANN, TOM, JO = "Ann Weller", "Tom Reyes", "Jo Berg"


def act(cutline, kind, editor="desk", **fields):
    return apply(Action(kind=kind, **fields), ReviewArchive(cutline.archive), editor)


def archive_of(cutline, *photos):
    drawn.add(cutline.archive, [drawn.Photo(n, *photo) for n, photo in enumerate(photos)])
    cutline("name")


def shown(x=0, **fields):
    nothing = dict.fromkeys(ShownFace.__dataclass_fields__)
    return ShownFace(**nothing | {"x": x, "y": 10, "w": 20, "h": 20, "face_id": str(x), "is_open": True} | fields)


def test_one_key_takes_a_line_up_in_the_captions_order(browser, cutline):
    archive_of(cutline, ([1, 2, 3], [ANN, TOM, JO]))
    with opened(browser, cutline) as page:
        expect(page.locator("summary")).to_contain_text("1 photo to review")
        page.keyboard.press("l")
        expect(page.locator("h1")).to_have_text("Nothing to review")
        page.goto("/?person=Zebulon")
        expect(page.locator("h1")).to_have_text("Nobody is called “Zebulon”")
        page.goto("/?since=20261-01-01")
        expect(page.locator("main")).to_contain_text("Give a date such as")
    assert cutline.values("SELECT person FROM named_faces WHERE origin = 'editor' ORDER BY x") == [ANN, TOM, JO]


@pytest.mark.slow
def test_an_arrow_chooses_the_face_that_a_number_names(browser, cutline):
    archive_of(cutline, ([1, 2], [ANN, TOM]))
    with opened(browser, cutline) as page:
        first = asked(page)
        page.keyboard.press("ArrowRight")
        expect(page.locator(".item")).not_to_have_attribute("data-face", first)
        second = asked(page)
        page.keyboard.press("2")
        told(page, f"Named 1 face {TOM}")
        assert asked(page) == first
    assert cutline.rows("SELECT face_id, person FROM decisions") == [{"face_id": second, "person": TOM}]


@pytest.mark.parametrize(
    ("confidence", "runner_up", "offered"), [(0.05, None, False), (0.5, 0.6, False), (0.6, 0.3, True)]
)
def test_confirm_is_offered_only_for_the_likeliest_name(confidence, runner_up, offered):
    assert shown(confidence=confidence, runner_up_confidence=runner_up).is_offered == offered


def test_names_under_neighbouring_faces_are_on_different_lines():
    places = name_places([shown(x, person=ANN, origin="run") for x in (100, 125, 400)], 10, 600, 400)
    assert [y for _, y in places.values()] == [42.5, 55, 42.5]


def test_undo_takes_back_the_action_beside_it_and_asks_about_any_other(page, generated):
    page.keyboard.press("n")
    told(page, "none of")
    skipped = page.locator(".item").get_attribute("data-photo")
    page.keyboard.press("s")
    told(page, "Skipped")
    page.keyboard.press("u")
    told(page, "no longer skipped")
    expect(page.locator(".item")).to_have_attribute("data-photo", skipped)
    page.keyboard.press("u")
    expect(page.locator("#question")).to_contain_text("none of the photo’s names")
    page.keyboard.press("n")
    expect(page.locator("#question")).to_be_hidden()
    assert generated.values("SELECT kind FROM decisions") == ["nobody"]
    (tab := page.context.new_page()).goto("/people")
    tab.keyboard.press("u")
    told(tab, "Undone: Marked 1 face")


def test_undoing_not_a_face_returns_it_to_the_queue_although_a_run_came_between(cutline):
    archive_of(cutline, ([1], [ANN]), ([2, 3], [TOM]))
    [face] = cutline.rows("SELECT face_id, photo_id FROM faces ORDER BY 1 LIMIT 1")
    done = act(cutline, "not_a_face", faces=[face["face_id"]])
    cutline("name")
    assert face["photo_id"] not in queue.next_photos(cutline.archive, 9)
    decisions.undo(cutline.archive, done.action_id, "desk")
    assert queue.next_photos(cutline.archive, 1) == [face["photo_id"]]


def test_a_photo_stays_in_the_queue_when_an_answer_frees_one_of_its_names(cutline):
    archive_of(cutline, *[([1], [ANN])] * 4, *[([2], [TOM])] * 4, ([1, 2], [ANN, TOM]))
    hers, his = cutline.values(f"SELECT face_id FROM named_faces WHERE photo_id = '{8:020}' ORDER BY person")
    act(cutline, "name", faces=[hers], person_id=name_id(TOM))
    assert [face.face_id for face in faces_in(cutline.archive, f"{8:020}") if face.is_open] == [his]


def test_down_just_after_typing_takes_the_whole_name(page):
    page.keyboard.type("oAmélie O")
    expect(page.locator("[data-new]")).to_contain_text("Amélie O")
    expect(page.locator("#picker .typing img")).to_have_attribute("src", f"/images/faces/{asked(page)}")
    page.keyboard.type("udéa")
    page.keyboard.press("ArrowDown")
    expect(page.locator("[data-new]:focus")).to_contain_text("Amélie Oudéa")
    page.keyboard.press("Enter")
    told(page, "Named 1 face Amélie Oudéa")


def test_an_ended_sign_in_is_called_that(page):
    page.context.clear_cookies()
    page.keyboard.press("n")
    told(page, "Your sign-in has ended")


@pytest.mark.slow
def test_keys_on_a_persons_page_include_lookalikes_and_ask_about_unseen_ticks(browser, cutline):
    theirs = [drawn.Photo(5000 + n, [7001], [ANN] * (n > 1)) for n in range(70)]
    drawn.add(cutline.archive, [*drawn.photos(100), *theirs])
    cutline("name")
    with opened(browser, cutline) as page:
        page.goto(f"/people/{name_id(ANN)}")
        page.locator(".own label").first.click()
        page.locator(".lookalikes label").first.click()
        page.keyboard.press("y")
        expect(page.locator("#question")).to_contain_text("1 of the 2 ticked faces is off the screen")
        page.keyboard.press("y")
        told(page, f"Named 2 faces {ANN}")
        page.goto(page.locator(".lookalikes a").get_attribute("href"))
        expect(page.locator("h1")).to_have_text(f"Is this {ANN}?")
        page.keyboard.press("n")
        told(page, f"1 face as not {ANN}")


@pytest.mark.slow
def test_a_stranger_who_is_unticked_in_a_group_is_recorded(page, generated):
    page.goto("/groups")
    page.locator(".group label").first.click()
    stranger = page.locator(".group input").first.get_attribute("value")
    page.get_by_role("button", name="Name them").first.click()
    new_person(page, JO)
    told(page, f"1 face as not {JO}")
    assert generated.values("SELECT face_id FROM decisions WHERE kind = 'reject'") == [stranger]


def test_a_drawn_face_reaches_the_copies_and_is_moved_and_undone_during_a_night(browser, cutline):
    picture = studio.picture(1)
    picture.save("a.jpg")
    picture.resize((picture.width * 3 // 4, picture.height * 3 // 4)).save("b.jpg")
    cutline("run", "a.jpg", "b.jpg")
    [photo] = cutline.values("SELECT photo_id FROM photos WHERE path LIKE '%a.jpg'")
    lefts = f"SELECT x FROM named_faces WHERE person = '{JO}' ORDER BY path"

    def draw(page, left):
        for label, value in {"Left": left, "Top": 4, "Width": 24}.items():
            page.get_by_label(label).fill(str(value))
        fill(page, "Height", "24")

    with cutline.archive.job("nightly"), opened(browser, cutline) as page:
        page.goto(f"/photos/{photo}")
        page.get_by_text("Add a missed face").click()
        draw(page, 4)
        told(page, "Drew a face")
        page.keyboard.press("u")
        told(page, "Undone: Drew a face")
        assert len(cutline.rows("FROM faces")) == 2
        page.get_by_text("Add a missed face").click()
        draw(page, 4)
        page.locator(".proposal", has_text="Move").get_by_role("button", name="Name").click()
        new_person(page, JO)
        told(page, f"Named 1 face {JO}")
        assert cutline.values(lefts) == [4, 3]
        page.get_by_role("button", name="Move").click()
        draw(page, 8)
        told(page, "Moved a drawn face")
        assert cutline.values(lefts) == [8, 6]
        page.get_by_role("button", name="Delete").click()
        told(page, "not a face")
        assert cutline.values(lefts) == [] and len(cutline.rows("FROM faces")) == 2


def test_a_repeated_answer_is_acknowledged_and_a_stale_one_is_refused(cutline):
    archive_of(cutline, ([1], [ANN]))
    faces = cutline.values("SELECT face_id FROM faces")
    for expected in (f"Named 1 face {ANN}.", f"That was stored already. Named 1 face {ANN}."):
        assert act(cutline, "name", faces=faces, person_id=name_id(ANN), seen=0).message == expected
    act(cutline, "rename", "tom", person_id=name_id(ANN), name="The Mayor", seen=1)
    with pytest.raises(Outdated, match="tom changed this"):
        act(cutline, "rename", person_id=name_id(ANN), name="Anne Weller", seen=1)
    with pytest.raises(CutlineError, match="the same The Mayor"):
        act(cutline, "split", faces=faces, person_id=name_id(ANN), name="The Mayor")
    assert cutline.values("SELECT kind FROM decisions ORDER BY action_id") == ["name", "rename"]


def test_the_history_is_searched_by_a_present_name_and_by_an_exact_day(cutline):
    archive_of(cutline, ([1], [ANN]))
    act(cutline, "name", faces=cutline.values("SELECT face_id FROM faces"), person_id=name_id(ANN))
    act(cutline, "rename", person_id=name_id(ANN), name="The Mayor")
    year, month, day = cutline.values("SELECT min(decided_at)::DATE::VARCHAR FROM decisions")[0].split("-")
    found = [
        len(history.search(cutline.archive, text, 0)) for text in ("mayor", f"{year}-{month}-{day}", f"{year}-00-{day}")
    ]
    assert found == [2, 2, 0]


@pytest.mark.slow
def test_a_doubted_caption_is_answered_from_the_inbox(browser, cutline):
    known = [drawn.Photo(5000 + n, [7001], [ANN if n else JO]) for n in range(12)]
    drawn.add(cutline.archive, [*drawn.photos(300), *known])
    cutline("name")
    with opened(browser, cutline) as page:
        page.goto(f"/photos/{5000:020}")
        expect(page.locator(".warning")).to_contain_text(f"The caption has {JO}, and the face looks like {ANN}.")
        page.goto("/inbox")
        page.get_by_role("button", name=f"It is {ANN}").click()
        told(page, f"Named 1 face {ANN}")
        expect(page.locator("main")).not_to_contain_text(JO)
        page.goto(f"/photos/{5000:020}")
        page.get_by_role("button", name="Withdraw").click()
        answer(page, "Withdraw")
        told(page, "is withdrawn")
    with pytest.raises(CutlineError, match="withdrawn, which is final"):
        act(cutline, "restore", photo_id=f"{5000:020}", sure=True)


@pytest.mark.parametrize(
    ("places", "given", "from_the_left"),
    [
        ((None, None), None, [ANN, TOM]),
        ((-1, -2), None, [TOM, ANN]),
        ((None, None), TOM, []),
        ((1, 2), TOM, [ANN, TOM]),
    ],
)
def test_a_line_up_follows_stated_places_and_never_guesses_against_a_given_name(places, given, from_the_left):
    faces = [shown(0, person_id=given, origin=given and "run", is_first=True), shown(50, is_first=False)]
    mentions = [
        Resolved("", name, name, name, name, 0.9, place) for name, place in zip((ANN, TOM), places, strict=True)
    ]
    assert [mention.person for _, mention in PhotoQuestion.of(faces, mentions).lineup] == from_the_left
