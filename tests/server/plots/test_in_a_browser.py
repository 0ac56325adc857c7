"""The interactive view in headless Chromium: as a file, and as an MCP App under the reference host."""

import os
import shutil
from typing import get_args

import anyio
import pytest
from mcp.client import advertise
from playwright.sync_api import expect, sync_playwright

from pca_schemas.plot import PlotKind
from tests.clients import ROOT, ask, stdio_client
from tests.tables import awkward_table

HOST_BUNDLE = ROOT / "tests" / "interop" / "node_modules" / "app_host.bundle.js"
POINTS = "g.mark-symbol.role-mark path"


def require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("PCA_REQUIRE_BROWSER") else pytest.skip)(reason)


@pytest.fixture
def page():
    """It fails the test on any console error, and on any request that would leave the page."""
    browser_path = shutil.which("chromium") or shutil.which("chromium-browser")
    require(browser_path, "no browser: put chromium on PATH to test the interactive view")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path, args=["--disable-quic", "--disable-gpu"])
        page, faults = browser.new_page(viewport={"width": 1100, "height": 1200}), []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
        yield page
        browser.close()
    assert faults == []


def explore(page, view):
    """Hover, zoom, and change the plane and the colouring."""
    point = view.locator(POINTS).first
    point.hover(force=True)
    expect(view.locator("#vg-tooltip-element")).to_contain_text("<b></script><img src=x> 0")
    before = point.get_attribute("transform")
    page.mouse.move(400, 200)
    page.mouse.wheel(0, -300)
    expect(point).not_to_have_attribute("transform", before)
    view.locator("#plane").select_option("PC1 and PC3")
    expect(view.locator("#chart")).to_contain_text("PC3 (")
    view.locator("#colouring").select_option("<i>group.[x]")
    expect(view.locator("#chart")).to_contain_text("__proto__")
    expect(view.locator("body img, body b, body i")).to_have_count(0)


def test_the_html_file(tools, folder, page):
    model_id = tools.fit(text=awkward_table())["model_id"]
    for kind in get_args(PlotKind):
        tools.plot(model_id=model_id, kind=kind, output_path=f"{kind}.html")
        page.goto((folder / f"{kind}.html").as_uri())
        expect(page.locator("#chart svg")).to_be_visible()
    page.goto((folder / "scores.html").as_uri())
    explore(page, page)


@pytest.fixture
def app(folder):
    """The page and a tool result, as a host that supports Apps gets them from the real server."""
    require(HOST_BUNDLE.exists(), "no App host: run `npm install` in tests/interop")

    async def fetch():
        support = advertise("io.modelcontextprotocol/ui", {"mimeTypes": ["text/html;profile=mcp-app"]})
        async with stdio_client(folder, extensions=[support]) as client:
            tool = next(tool for tool in (await client.list_tools()).tools if tool.name == "pca_plot")
            html = (await client.read_resource(tool.meta["ui"]["resourceUri"])).contents[0].text
            fit = await ask(client, "fit", text=awkward_table())
            result = await client.call_tool("pca_plot", {"model_id": fit["model_id"], "kind": "scores"})
            return html, result.model_dump(mode="json", by_alias=True, exclude_none=True)

    return anyio.run(fetch)


def test_the_app(app, page):
    html, result = app
    assert len(html.encode()) < 10**6
    page.add_script_tag(path=HOST_BUNDLE)
    page.evaluate("([html, result]) => hostApp(html, result)", [html, result])
    view = page.frame_locator("iframe")
    expect(view.locator("#chart svg")).to_be_visible()
    expect(page.locator("iframe")).not_to_have_attribute("height", "200")
    explore(page, view)
    page.evaluate("result => bridge.sendToolResult(result)", {"content": result["content"]})
    expect(view.locator("#chart img")).to_be_visible()
    assert page.evaluate("bridge.teardownResource({})") == {}
