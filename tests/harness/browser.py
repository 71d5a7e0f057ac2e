"""Debian's Chromium, which can reach nothing but loopback."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

LAPTOP = {"width": 1366, "height": 768}


@contextlib.contextmanager
def chromium(sandbox):
    path = shutil.which("chromium")
    assert path, "Chromium is missing: run scripts/install-system-packages."
    # Chromium's own services then fail without a look-up. Addresses are subject to the rule too.
    flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    env = {"PATH": sandbox.env["PATH"], "HOME": str(sandbox.home), "TMPDIR": str(sandbox.path)}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=flags, env=env)
        try:
            yield browser
        finally:
            browser.close()


def give_token(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
