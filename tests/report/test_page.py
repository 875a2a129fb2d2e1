"""The HTML page, in Chromium. These are few and long, since each worker has a browser to start."""

import itertools
import os
import re
import shutil

import pytest
from msgspec.structs import replace
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from budget import api
from budget.config import Overrides, load_config
from budget.records.history import HistoryRow, Reading
from budget.records.limits import Failure, Unverified, Verdict
from budget.report import Report, render
from tests.reports import AWKWARD, awkward, link
from tests.support import EXAMPLE_MODEL, needs_programs

pytestmark = needs_programs("chromium", "chromedriver")

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--window-size=1280,1400"),
)

# Whether an element's text, fill or outline is a red.
IS_RED = """["color", "backgroundColor", "fill", "stroke", "borderLeftColor"].some((key) => {
  const [r, g, b] = getComputedStyle(it)[key].match(/[\\d.]+/g) ?? [];
  return r > 1.5 * g && r > 1.2 * b && g - b < 0.3 * r;
})"""


class Page:
    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder

    def open(self, report):
        file = self.folder / "report.html"
        file.write_text(render(report, "html"), encoding="ascii")
        self.browser.get(file.as_uri())

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def each(self, selector, expression):
        script = f"return [...document.querySelectorAll(arguments[0])].map((it) => {expression})"
        return self.browser.execute_script(script, selector)

    def hover(self, element):
        ActionChains(self.browser, duration=0).move_to_element(element).perform()
        return self.all("#tip")[0].text.splitlines()

    def tiles(self):
        return self.each(".tile", "it.dataset.name")


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*FLAGS, *["--no-sandbox"] * is_root):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Told where the driver is, Selenium does not go looking for one to download.
    driver = shutil.which("chromedriver")
    assert driver, "chromedriver is not on PATH"
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path)
    # The page's own policy forbids loading anything, so an attempt is logged, as a script error is.
    assert browser.get_log("browser") == []


def test_the_treemap_is_to_scale_and_opens_down_to_symbols(page):
    small = [("application", "main.o", f"f{n}", "main.o", 10, 0) for n in range(200)]
    page.open(
        link(
            ("kernels", "CONV_2D", "Eval", "conv.o", 3000, 0),
            ("kernels", "CONV_2D", "Prepare", "conv.o", 1000, 0),
            ("kernels", "ADD", "Add", "add.o", 1000, 0),
            ("model", "net", "data", "net.o", 3000, 0),
            ("arena", "net", "arena", "main.o", 0, 500),
            *small,
        )
    )
    assert page.tiles() == ["kernels", "model", "application"]
    boxes, (frame,) = (
        page.each(name, "it.getBoundingClientRect().toJSON()") for name in (".tile", "#treemap")
    )
    shares = [box["width"] * box["height"] / (frame["width"] * frame["height"]) for box in boxes]
    assert shares == pytest.approx([0.5, 0.3, 0.2], abs=0.002)
    for a, b in itertools.combinations(boxes, 2):
        assert a["right"] <= b["left"] + 0.1 or a["bottom"] <= b["top"] + 0.1

    page.all(".tile")[0].click()
    assert page.tiles() == ["CONV_2D", "ADD"]
    page.all(".tile")[0].send_keys(Keys.ENTER)
    assert page.tiles() == ["Eval", "Prepare"]
    assert page.hover(page.all(".tile")[1]) == ["Prepare", "conv.o", "1,000 B, 10.0% of the total"]

    page.all("#trail button")[0].click()
    page.all(".tile")[2].click()
    page.all(".tile")[0].click()
    assert (len(page.tiles()), page.tiles()[0]) == (150, "51 more")
    page.all("[data-memory=sram]")[0].click()
    assert page.tiles() == ["arena"]


def test_names_stay_text_and_bars_show_the_figures(page):
    page.open(awkward())
    assert page.browser.title == "Budget check failed"
    assert (len(page.all("script")), page.all("img, a")) == (2, [])
    assert [page.hover(tensor)[0] for tensor in page.all("rect.tensor")] == list(AWKWARD)
    page.all(".tile")[0].click()
    assert page.tiles() == list(AWKWARD)
    assert page.hover(page.all(".tile")[2])[::3] == [AWKWARD[2], "+998 B against the baseline"]
    assert set(AWKWARD) <= set(page.each("td", "it.textContent"))

    # 20 B against a limit of 10.
    widths = page.each("#limits .track.bad i", "it.offsetWidth / it.parentNode.offsetWidth")
    assert widths == pytest.approx([0.5, 0.5], abs=0.01)
    assert page.each("#changes .bar", "it.lastChild.textContent") == ["+8,964", "-1"]


def test_the_arena_marks_its_peak(page):
    models = (EXAMPLE_MODEL,)
    report = api.arena(load_config(None, Overrides(models=models, kernels="cmsis-nn")))
    page.open(report)
    (model,) = report.models
    assert page.all("text.peak")[0].text == f"peak: {model.arena.head:,} B live at DEPTHWISE_CONV_2D"
    (peak,), boxes = (
        page.each(name, "it.getBoundingClientRect().toJSON()") for name in ("rect.peak", "rect.tensor")
    )
    middle = peak["left"] + peak["width"] / 2
    heights = [box["height"] for box in boxes if box["left"] < middle < box["right"]]
    assert sum(heights) / peak["height"] == pytest.approx(model.arena.head / model.arena.size, abs=0.02)
    name, size, _ = page.hover(page.all("rect.tensor")[0])
    assert name in {buffer.name for buffer in model.layout.buffers}
    assert re.fullmatch(r"8,000 B of tensor at offset [\d,]+", size)


def test_only_a_failure_is_red_and_the_treemap_opens_on_its_memory(page):
    names = ("application", "logging", "libraries", "allocator", "mine")
    near = Verdict("total", "flash", 510, 500, True, 10, "total")
    report = link(
        *((name, "part", "f", "f.o", 100, 10) for name in names),
        models=awkward().models,
        change=awkward().change,
        limits=(near, replace(near, name="mine", ok=None)),
        warnings=(replace(near, limit=400, ok=False), replace(near, name="logging", limit=1, ok=False)),
        unverified=(Unverified("not-run", "Nothing was run."),),
    )
    page.open(report)
    assert not any(page.each("body *", IS_RED))
    assert [line.split(":")[0] for line in page.each("header .outcome b", "it.textContent")] == [
        "UNVERIFIED",
        "WARNING",
        "WARNING",
    ]
    assert page.each("#limits .bar", "it.children[2].textContent")[:3] == [
        "500 / 510",
        "NOT CHECKED",
        "500 / 1",
    ]
    assert page.each("[aria-pressed=true]", "it.textContent") == ["Flash"]

    page.open(replace(report, limits=(Verdict("mine", "sram", 5, 10, False, -5),), failures=("over",)))
    assert any(page.each("body *", IS_RED))
    assert page.each("[aria-pressed=true], .tile.over", "it.dataset.name ?? it.textContent") == [
        "SRAM",
        "mine",
    ]
    for cause in (Failure("board-overflow", "over", memory="sram"), Failure("arena-too-small", "too small")):
        page.open(replace(report, failures=(cause.fault,), causes=(cause,)))
        assert page.each("[aria-pressed=true]", "it.textContent") == ["SRAM"]


def test_symbols_are_searched_and_sorted(page):
    page.open(link(*(("application", "src", f"Fn{n}", f"lib.a({n % 2}.o)", n, 40 - n) for n in range(40))))

    def names():
        return page.each("#symbols td:first-child", "it.textContent")

    assert names() == [f"Fn{n}" for n in range(39, 24, -1)]
    page.all("#symbols .more")[0].click()
    assert len(names()) == 40 and not page.all("#symbols .more")[0].is_displayed()
    page.all("#symbols input")[0].send_keys("fn3 0.o")
    assert page.all("output")[0].text == "5 of 40: Flash 170 B, SRAM 30 B"
    for key, first in (("sram", "Fn30"), ("sram", "Fn38"), ("symbol", "Fn30")):
        page.all(f"[data-key={key}] button")[0].click()
        assert names()[0] == first


def test_the_trend_is_to_scale_with_its_limit(page):
    readings = Reading(100, None, 200, 100), None, Reading(200, 100, 200, 0), Reading(300, 100, 200, -100)
    rows = (
        HistoryRow(label, None, "map", "passed" if each and each.headroom >= 0 else "failed", each)
        for label, each in zip(AWKWARD, readings, strict=False)
    )
    page.open(Report(history=tuple(rows)))
    middle = "((box) => box.top + box.height / 2)(it.getBoundingClientRect())"
    (low, at, high), (limit,) = (page.each(name, middle) for name in (".column i", ".plot path"))
    assert low > high and [at, limit] == pytest.approx([(low + high) / 2] * 2, abs=1)
    assert page.each(".column i", IS_RED) == [False, False, True]
    assert page.each(".results div", IS_RED) == [False, True, False, True]
    assert page.hover(page.all(".column")[3]) == [
        f"{AWKWARD[3]}: FAILED",
        "Flash 300 B (+100 B)",
        "limit 200 B, 100 over",
    ]
    assert (len(page.all("script")), page.all("img")) == (1, [])

    many = (HistoryRow(str(n), None, "map", "passed", Reading(n, 1, 600, 1)) for n in range(500))
    page.open(Report(history=tuple(many)))
    assert page.each(".plot svg *", "it.getBBox().width") == pytest.approx([100, 100], abs=0.5)
