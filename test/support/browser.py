"""Headless Chromium and Firefox with their network off, for pages on disk."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


@contextlib.contextmanager
def firefox():
    """This channel drives an ordinary Firefox, and not Playwright's own build."""
    with sync_playwright() as playwright:
        browser = playwright.firefox.launch(executable_path=FIREFOX, channel="moz-firefox")
        try:
            yield browser
        finally:
            browser.close()


@contextlib.contextmanager
def opened(browser, path, width=1440, height=900, **more):
    """Yield the page once it is drawn. It must log no error and ask for nothing but itself."""
    context = browser.new_context(offline=True, viewport={"width": width, "height": height}, **more)
    page = context.new_page()
    problems = []
    page.on("pageerror", lambda error: problems.append(error.stack or error.message))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda r: r.url.startswith((path.as_uri(), "data:", "blob:")) or problems.append(r.url))
    try:
        page.goto(path.as_uri())
        page.wait_for_selector("main[aria-busy=false]")
        yield page
    finally:
        context.close()
        assert problems == [], problems
