"""A page in headless Chromium, used as a person would: as a file, or as an MCP App under the reference host."""

import base64
import contextlib
import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.clients import ROOT

HOST_BUNDLE = ROOT / "tests" / "interop" / "node_modules" / "app_host.bundle.js"


def require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("PCA_REQUIRE_BROWSER") else pytest.skip)(reason)


@contextlib.contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    require(path, "no browser: put chromium on PATH to test the interactive view")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic", "--disable-gpu"])
        yield browser
        browser.close()


class Visit:
    """It notes any console error, and any request that would leave the page."""

    def __init__(self, browser, width):
        self.page = browser.new_page(viewport={"width": width, "height": 1400}, has_touch=True)
        self.view, self.faults, self.is_app = self.page, [], False
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("request", lambda request: request.url.startswith("http") and self.faults.append(request.url))

    def open_file(self, path):
        self.page.goto(path.as_uri())
        expect(self.chart.locator("svg")).to_be_visible()

    def open_app(self, html, result, downloads=True):
        require(HOST_BUNDLE.exists(), "no App host: run `npm install` in tests/interop")
        self.page.add_script_tag(path=HOST_BUNDLE)
        self.page.evaluate("all => hostApp(...all)", [html, result, {"theme": "light", "downloads": downloads}])
        self.view, self.is_app = self.page.frame_locator("iframe"), True
        expect(self.chart.locator("svg")).to_be_visible()
        self.wait_until(lambda: int(self.page.locator("iframe").get_attribute("height")) > 600)

    def close(self):
        self.page.close()
        assert self.faults == []

    @property
    def chart(self):
        return self.view.locator(".plot").last

    @property
    def tooltip(self):
        return self.view.get_by_role("tooltip")

    @property
    def labels(self):
        return self.chart.locator(".mark-text.role-mark").last.locator("text")

    def dots(self):
        """The middle of each on the screen, and its opacity."""
        self.chart.scroll_into_view_if_needed()
        corner = self.chart.bounding_box()
        found = self.chart.evaluate(
            """plot => [...plot.querySelector('.mark-symbol.role-mark').children].map(dot => {
                const [at, origin] = [dot.getScreenCTM(), plot.getBoundingClientRect()];
                return [at.e - origin.x, at.f - origin.y, Number(dot.getAttribute('opacity'))];
            })"""
        )
        return np.add(found, [corner["x"], corner["y"], 0])

    def spread(self):
        return np.ptp(self.dots()[:, 0])

    def wait_until(self, is_so):
        for _ in range(300):
            if is_so():
                return
            self.page.wait_for_timeout(50)
        pytest.fail("The page did not respond.")

    def touch(self, *moves):
        """Each is the places of the fingers at one moment."""
        session = self.page.context.new_cdp_session(self.page)
        for kind, fingers in [("touchStart", moves[0]), *(("touchMove", each) for each in moves[1:]), ("touchEnd", [])]:
            points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(fingers)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def save(self, format):
        button = self.view.get_by_role("button", name=f"Save {format}")
        if not self.is_app:
            with self.page.expect_download() as download:
                button.click()
            return download.value.path().read_bytes()
        self.page.evaluate("window.downloaded = null")
        button.click()
        self.wait_until(lambda: self.page.evaluate("window.downloaded !== null"))
        return base64.b64decode(self.page.evaluate("downloaded.blob"))

    def set_theme(self, theme):
        if self.is_app:
            self.page.evaluate("theme => bridge.setHostContext({theme})", theme)
        else:
            self.page.emulate_media(color_scheme=theme)

    def smallest_text(self):
        """As it is on the screen, after any scaling."""
        return self.view.locator("body").evaluate(
            """body => Math.min(...[...body.querySelectorAll('*:not(script)')]
                .filter(each => each.checkVisibility() && [...each.childNodes].some(node => node.data?.trim()))
                .map(each => {
                    const matrix = each.getScreenCTM?.() ?? {a: 1, b: 0};
                    return parseFloat(getComputedStyle(each).fontSize) * Math.hypot(matrix.a, matrix.b);
                }))"""
        )

    def scrolls_sideways(self):
        return self.view.locator("html").evaluate("root => root.scrollWidth > root.clientWidth")
