"""What a person does with the page: at 400 and 1,280 px, as a file and as an MCP App."""

import io
import json
import re
from concurrent.futures import ThreadPoolExecutor

import anyio
import numpy as np
import pandas as pd
import pytest
from mcp.client import advertise
from PIL import Image
from playwright.sync_api import expect

from tests.clients import ask, stdio_client, thorough
from tests.drawings import Drawing
from tests.server.plots.browsing import Visit, chromium
from tests.tables import awkward_table, csv_text, planted, reference

N, OUTLIER = 150, 41
X = planted(N, 6, [5, 3], noise=0.3)
X[OUTLIER, 4] += 9
SCORES, KINDS = reference(X)[2], np.arange(N) % 3
TABLE = pd.DataFrame(X, [f"Côte {row}" for row in range(N)], list("abcdef")).assign(kind=np.array(list("uvw"))[KINDS])
NOTES = np.array(["p", "q", None])
TABLE = TABLE.assign(**{f"note{number}": NOTES[np.arange(N) // (number + 2) % 3] for number in range(5)})
FIT, PLOT = {"path": "coasts.csv", "n_components": 3}, {"kind": "scores", "color_by": "kind"}
# Far from every other row, so that a finger can only mean it.
ALONE = int(np.sort(np.linalg.norm(SCORES[:, None, :2] - SCORES[:, :2], axis=2))[:, 1].argmax())


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The saved page; and the App with a result, as a host that supports Apps gets them from the real server."""
    folder = tmp_path_factory.mktemp("page") / "data"
    folder.mkdir()
    TABLE.to_csv(folder / "coasts.csv", index_label="name")

    async def fetch():
        support = advertise("io.modelcontextprotocol/ui", {"mimeTypes": ["text/html;profile=mcp-app"]})
        async with stdio_client(folder, extensions=[support]) as client:
            tool = next(tool for tool in (await client.list_tools()).tools if tool.name == "pca_plot")
            html = (await client.read_resource(tool.meta["ui"]["resourceUri"])).contents[0].text
            model_id = (await ask(client, "fit", **FIT))["model_id"]
            result = await client.call_tool("pca_plot", {"model_id": model_id, **PLOT, "output_path": "page.html"})
            return folder / "page.html", html, result.model_dump(mode="json", by_alias=True, exclude_none=True)

    # The browser's client has an event loop on this thread.
    with ThreadPoolExecutor() as thread:
        return thread.submit(anyio.run, fetch).result()


@pytest.fixture
def wide(browser):
    visit = Visit(browser, 1280)
    yield visit
    visit.close()


def reads_it(visit):
    expect(visit.view.get_by_role("heading", level=1)).to_have_text("Principal component analysis: coasts.csv")
    words = visit.view.locator("body").inner_text()
    assert "150 rows; 6 columns, centred and not scaled" in words
    assert re.search(r"PC1\s+[\d.]+%\s+clear\s+Another sample", words)
    assert not re.search(r"pca_|\w=['\[]|null|undefined", words)
    values, axes, _ = reference(X)
    cells = visit.view.get_by_role("row", name=re.compile("^c ")).get_by_role("cell").all_inner_texts()
    assert list(map(float, cells)) == pytest.approx(axes[:3, 2] * values[:3] ** 0.5, abs=0.006)
    assert (visit.smallest_text() >= 10.99, visit.scrolls_sideways()) == (True, False)


def points_at_rows(visit):
    dots = visit.dots()
    unit = np.polyfit(SCORES[:, 0], dots[:, 0], 1)[0]
    assert unit > 0
    assert dots[:, :2] - dots[:, :2].mean(axis=0) == pytest.approx(SCORES[:, :2] * [unit, -unit], abs=0.1)
    for row in 0, 77, OUTLIER:
        visit.page.mouse.move(*dots[row, :2])
        expect(visit.tooltip).to_contain_text(f"Côte {row}kind: {'uvw'[row % 3]}PC1: {SCORES[row, 0]:.4g}")
    expect(visit.tooltip).to_contain_text("Beyond a limit, in: e")
    visit.page.touchscreen.tap(*(dots[ALONE, :2] + 3))
    expect(visit.tooltip).to_contain_text(f"Côte {ALONE}kind")


def finds_a_row(visit):
    visit.view.get_by_label("Find").fill("cote 88")
    expect(visit.tooltip).to_contain_text("Côte 88kind")
    expect(visit.labels.first).to_have_text("Côte 88")
    visit.view.get_by_label("Find").fill("nowhere")
    expect(visit.view.get_by_role("status")).to_have_text("Nothing here has that name.")
    visit.view.get_by_label("Find").fill("")


def isolates_a_group(visit):
    entry = visit.view.get_by_role("button", name="v (50)")
    entry.tap()
    visit.wait_until(lambda: ((visit.dots()[:, 2] > 0.5) == (KINDS == 1)).all())
    assert {int(name.split()[1]) % 3 for name in visit.labels.all_text_contents()} == {1}
    entry.press("Enter")
    visit.wait_until(lambda: (visit.dots()[:, 2] > 0.5).all())


def zooms(visit):
    whole, names, middle = visit.spread(), set(visit.labels.all_text_contents()), visit.dots()[0, :2]
    visit.page.mouse.move(*middle)
    visit.page.keyboard.down("Control")
    for _ in range(3):
        visit.page.mouse.wheel(0, -120)
    visit.page.keyboard.up("Control")
    visit.wait_until(lambda: visit.spread() > 4 * whole)
    assert visit.dots()[0, :2] == pytest.approx(middle, abs=4)
    assert len(set(visit.labels.all_text_contents()) - names) > 3

    visit.page.mouse.down()
    visit.page.mouse.move(*(middle + 30), steps=2)
    visit.page.mouse.up()
    visit.wait_until(lambda: np.allclose(visit.dots()[0, :2], middle + 30, atol=4))
    zoomed = visit.spread()
    visit.view.get_by_label("Colour by").select_option("note4")
    expect(visit.view.get_by_role("button", name="no value")).to_be_visible()
    expect(visit.chart.locator("svg")).to_be_visible()
    assert visit.spread() == pytest.approx(zoomed)
    visit.view.get_by_role("button", name="Reset").click()
    visit.wait_until(lambda: visit.spread() < 1.5 * whole)

    x, y = visit.dots()[:, :2].mean(axis=0)
    visit.touch(*([(x - reach, y), (x + reach, y)] for reach in (15, 30, 45, 60)))
    visit.wait_until(lambda: visit.spread() > 2 * whole)
    visit.chart.press("0")
    visit.wait_until(lambda: visit.spread() < 1.5 * whole)


def uses_the_keys(visit):
    visit.chart.press("ArrowRight")
    first = int(re.search(r"Côte (\d+)", visit.tooltip.inner_text())[1])
    visit.chart.press("ArrowUp")
    assert SCORES[int(re.search(r"Côte (\d+)", visit.tooltip.inner_text())[1]), 1] > SCORES[first, 1]
    whole = visit.spread()
    visit.chart.press("+")
    visit.wait_until(lambda: visit.spread() > 1.5 * whole)


def saves_the_view(visit):
    visit.view.get_by_label("Components").select_option("PC1 and PC3")
    expect(visit.chart).to_contain_text("PC3 (")
    whole = visit.spread()
    visit.chart.press("+")
    visit.wait_until(lambda: visit.spread() > 1.5 * whole)
    drawing = Drawing(visit.save("SVG"))
    drawing.assert_among(drawing.dots(), SCORES[:, [0, 2]])
    assert ("coasts.csv" in drawing.words, drawing.names()) == (True, visit.labels.all_text_contents())
    assert "no value" in drawing.legend()
    image = Image.open(io.BytesIO(visit.save("PNG"))).convert("RGB")
    assert (image.width > 700, image.getpixel((2, 2)), len(image.getcolors(2**20)) > 50) == (True, (255,) * 3, True)


def follows_the_theme(visit):
    visit.set_theme("dark")
    expect(visit.view.locator("body")).to_have_css("background-color", "rgb(21, 24, 29)")
    expect(visit.chart.locator(".role-axis-title text").first).to_have_css("fill", "rgb(230, 234, 239)")
    expect(visit.labels.first).to_have_css("fill", "rgb(230, 234, 239)")


@pytest.mark.parametrize(
    ("form", "width"), [("file", 400), ("app", 1280), thorough("file", 1280), thorough("app", 400)]
)
def test_a_person_explores_it(browser, served, form, width):
    visit, (path, html, result) = Visit(browser, width), served
    visit.open_file(path) if form == "file" else visit.open_app(html, result)
    tasks = reads_it, points_at_rows, finds_a_row, isolates_a_group, zooms, uses_the_keys
    for task in *tasks, follows_the_theme, saves_the_view:
        task(visit)
    visit.close()


def test_the_wheel_scrolls_back_resets_the_menus_and_a_new_width_is_laid_out(wide, served):
    wide.page.set_viewport_size({"width": 1280, "height": 700})
    wide.open_file(served[0])
    whole, scrolled = wide.spread(), wide.page.evaluate("scrollY")
    wide.chart.hover()
    wide.page.mouse.wheel(0, 200)
    wide.wait_until(lambda: wide.page.evaluate("scrollY") > scrolled)
    assert wide.spread() == pytest.approx(whole)

    wide.page.get_by_label("Components").select_option("PC2 and PC3")
    wide.page.goto("about:blank")
    wide.page.go_back()
    for axis in wide.page.get_by_label("Components").input_value().split(" and "):
        expect(wide.chart).to_contain_text(f"{axis} (")
    wide.page.set_viewport_size({"width": 400, "height": 700})
    wide.wait_until(lambda: wide.chart.locator("svg").count() and not wide.scrolls_sideways())


def test_the_app_meets_the_specification_and_copes_with_a_plainer_host(wide, served):
    _, html, result = served
    assert max(len(html.encode()), len(json.dumps(result))) < 10**6
    wide.open_app(html, result, downloads=False)
    assert wide.page.evaluate("bridge.getAppCapabilities()")["availableDisplayModes"] == ["inline"]
    wide.view.get_by_role("button", name="Save PNG").click()
    expect(wide.view.locator("#saved img")).to_be_visible()
    wide.page.evaluate("result => bridge.sendToolResult(result)", {"content": result["content"]})
    expect(wide.view.locator("#chart img")).to_be_visible()
    assert wide.page.evaluate("bridge.teardownResource({})") == {}


def test_names_stay_text_and_arrows_give_their_own_loadings(tools, folder, wide):
    model_id = tools.fit(text=awkward_table())["model_id"]
    tools.plot(model_id=model_id, kind="biplot", color_by="<i>group.[x]", output_path="page.html")
    wide.open_file(folder / "page.html")
    wide.page.get_by_label("Find").fill("img src=x> 0")
    expect(wide.tooltip).to_contain_text("<b></script><img src=x> 0")
    expect(wide.page.get_by_role("button", name="__proto__")).to_be_visible()
    expect(wide.page.locator("body img, #tooltip i")).to_have_count(0)
    variable = tools.describe(model_id=model_id)["variables"][0]
    wide.page.get_by_label("Find").fill(variable["name"])
    expect(wide.tooltip).to_contain_text(f"Loading on PC1: {variable['loading'][0]:.4g}")


def test_a_curve_answers_from_anywhere_and_an_overview_fits_a_phone(tools, folder, browser):
    spectra = np.cumsum(planted(20, 300, []), axis=1)
    model_id = tools.fit(text=csv_text(spectra, [f"{400 + 2 * column} nm" for column in range(300)]))["model_id"]
    tools.plot(model_id=model_id, output_path="page.html")
    visit = Visit(browser, 400)
    visit.open_file(folder / "page.html")
    visit.chart.hover(position={"x": 200, "y": 9})
    expect(visit.tooltip).to_contain_text(re.compile(r"\d+ nmLoading, PC2: -?\d"))
    assert (visit.view.locator(".plot svg").count(), visit.smallest_text() >= 10.99) == (4, True)
    assert not visit.scrolls_sideways()
    visit.close()


def test_a_saved_page_finds_a_row_that_is_not_drawn_and_an_app_stays_small(tools, folder, wide):
    x = planted(20_000, 30, [5, 3])
    np.save(folder / "x.npy", x)
    model_id = tools.fit(path="x.npy")["model_id"]
    tools.plot(model_id=model_id, kind="scores", output_path="page.html")
    wide.open_file(folder / "page.html")
    for row in 12_345, 777:
        wide.page.get_by_label("Find").fill(str(row))
        expect(wide.tooltip).to_contain_text(f"{row}PC1: {reference(x)[2][row - 1, 0]:.4g}")
    tools.shows_apps = True
    picture = tools.plot(model_id=model_id, kind="scores")
    assert 100_000 < len(json.dumps(picture.view, separators=(",", ":"))) + len(picture.png) * 4 / 3 < 950_000
    assert len(picture.view["colourings"]) > 5


def test_a_control_chart_says_which_columns_put_a_row_over(tools, folder, wide):
    days = pd.date_range("2024-03-01", periods=N).strftime("%Y-%m-%d").tolist()
    model_id = tools.fit(text=csv_text(X[50:], "abcdef", days[50:], "day"), n_components=2)["model_id"]
    new = {"model_id": model_id, "text": csv_text(X[:50], "abcdef", days[:50], "day")}
    tools.plot(**new, kind="control", output_path="c.html")
    blamed = tools.transform(**new)["outliers"][0]["columns"]
    wide.open_file(folder / "c.html")
    wide.page.get_by_label("Find").fill(days[OUTLIER])
    expect(wide.tooltip).to_contain_text(re.compile(f"Beyond a limit, in: {'(, | and )'.join(blamed)}$"))
    expect(wide.chart).to_contain_text("Apr")
