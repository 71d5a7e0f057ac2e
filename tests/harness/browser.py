"""Debian's Chromium and Firefox, which can reach nothing but loopback."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 390, "height": 800}


_running = []


@contextlib.contextmanager
def shared_playwright():
    """A thread can run only one Playwright, so a second browser uses the first one's."""
    if _running:
        yield _running[0]
        return
    with sync_playwright() as playwright:
        _running.append(playwright)
        try:
            yield playwright
        finally:
            _running.clear()


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is missing: run scripts/install-system-packages."
    return path


def private_env(sandbox):
    return {"PATH": sandbox.env["PATH"], "HOME": str(sandbox.home), "TMPDIR": str(sandbox.path)}


@contextlib.contextmanager
def chromium(sandbox):
    # Chromium's own services then fail without a look-up. Addresses are subject to the rule too.
    flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with shared_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=flags, env=private_env(sandbox)
        )
        try:
            yield browser
        finally:
            browser.close()


@contextlib.contextmanager
def firefox(sandbox):
    """Playwright's channel `moz-firefox` drives a stock Firefox, over WebDriver BiDi."""
    # Firefox's own services then fail without a look-up.
    settings = {"network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0}
    with shared_playwright() as playwright:
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=program("firefox-esr"),
            firefox_user_prefs=settings,
            env=private_env(sandbox),
        )
        try:
            yield browser
        finally:
            browser.close()


def type_into(field, text):
    """In Firefox, fill() sets the value from a script, which React does not take for typing."""
    field.select_text()
    field.press_sequentially(text)


def give_token(page, token):
    type_into(page.get_by_label("Token"), token)
    page.keyboard.press("Enter")
