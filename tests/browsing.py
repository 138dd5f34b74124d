"""The review page, served from this process and opened in Chromium."""

import contextlib
import socket
import threading

import uvicorn
from playwright.sync_api import expect

from cutline.review.app import create_app

expect.set_options(timeout=20_000)


@contextlib.contextmanager
def opened(browser, cutline, editor="desk"):
    server, faults = (
        uvicorn.Server(uvicorn.Config(create_app(cutline.archive, "secret", editor), log_level="error")),
        [],
    )
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with browser.new_context(base_url=address, viewport={"width": 1366, "height": 640}) as context:
        page = context.new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.on("response", lambda response: response.status < 500 or faults.append(response.url))
        _press_keys_only_once_loaded(page)
        page.goto("/?token=secret")
        yield page
    server.should_exit = True
    assert faults == []


def _press_keys_only_once_loaded(page):
    """After following a link, a test is quick enough to press a key before the page's script has run."""
    press = page.keyboard.press

    def wait_and_press(key):
        page.wait_for_load_state()
        press(key)

    page.keyboard.press = wait_and_press


def told(page, text):
    expect(page.locator("#notice")).to_contain_text(text)


def asked(page):
    return page.locator(".item").get_attribute("data-face")


def fill(page, label, text):
    page.get_by_label(label).first.fill(text)
    page.keyboard.press("Enter")


def new_person(page, name):
    page.keyboard.type(f"{name}\n")
    page.locator("[data-new]", has_text=name).click()


def answer(page, label):
    page.locator("#question").get_by_role("button", name=label).click()
