"""The HTML page, in Chromium. These are few and long, since each worker has a browser to start."""

import itertools
import re

import pytest
from msgspec.structs import replace
from selenium.webdriver import Keys

from budget import api
from budget.config import Overrides, load_config
from budget.records.history import HistoryRow, Move, Reading
from budget.records.limits import Failure, Unverified, Verdict
from budget.records.models import ArenaLayout, ArenaRow, ModelRow, Placement
from budget.report import Report
from budget.report.changes import compare
from tests.report.browser import BOX, DESKTOP, PHONE, Page, chromium
from tests.reports import AWKWARD, awkward, link
from tests.support import EXAMPLE_MODEL, needs_programs

pytestmark = needs_programs("chromium", "chromedriver")

LIMITS = "total.flash=110K", "total.sram=20K"

# Whether an element's text, fill or outline is a red.
IS_RED = """["color", "backgroundColor", "fill", "stroke", "borderLeftColor"].some((key) => {
  const [r, g, b] = getComputedStyle(it)[key].match(/[\\d.]+/g) ?? [];
  return r > 1.5 * g && r > 1.2 * b && g - b < 0.3 * r;
})"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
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
    boxes, (frame,) = (page.each(name, BOX) for name in (".tile", "#treemap"))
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
    assert [page.hover(tensor)[0] for tensor in page.all(".buffer.tensor")] == list(AWKWARD)
    page.all(".tile")[0].click()
    assert page.tiles() == list(AWKWARD)
    assert page.hover(page.all(".tile")[2])[::3] == [AWKWARD[2], "+998 B against the baseline"]
    assert set(AWKWARD) <= set(page.each("td", "it.textContent"))

    # 20 B against a limit of 10.
    widths = page.each("#limits .track.bad i", "it.offsetWidth / it.parentNode.offsetWidth")
    assert widths == pytest.approx([0.5, 0.5], abs=0.01)
    assert page.each("#changes .bar", "it.lastChild.textContent") == ["+8,964", "-1"]


@pytest.fixture(scope="module")
def planned():
    return api.plan(
        load_config(None, Overrides(models=(EXAMPLE_MODEL,), kernels="cmsis-nn", board="stm32f411"))
    )


def test_the_arena_marks_every_layer_at_its_peak(page, planned):
    page.open(planned)
    (model,) = planned.models
    assert page.each(".arena figcaption b") == ["Peak: 16,000 B occupied at layers 1 to 8"]
    assert page.each(".step.peak b") == [str(layer.node) for layer in model.layers if layer.peak]
    assert page.hover(page.all(".step b")[9]) == ["9 AVERAGE_POOL_2D", "8,320 B occupied"]
    (plot,), peaks, boxes = (
        page.each(name, BOX) for name in (".arena .plot", ".step.peak", ".buffer.tensor")
    )
    for middle in (peak["left"] + peak["width"] / 2 for peak in peaks):
        heights = [box["height"] for box in boxes if box["left"] < middle < box["right"]]
        assert sum(heights) / plot["height"] == pytest.approx(model.arena.head / model.arena.size, abs=0.02)
    name, size, _ = page.hover(page.all(".buffer.tensor")[0])
    assert name in {buffer.name for buffer in model.layout.buffers}
    assert re.fullmatch(r"8,000 B of tensor at offset [\d,]+", size)


def test_overlapping_buffers_occupy_their_bytes_once(page):
    buffers = Placement("in", "tensor", 1600, 8000, 0, 1), Placement("out", "tensor", 0, 9008, 1, 2)
    layout = ArenaLayout(("", "CONV_2D", "RELU"), buffers, ("", "0", "1"))
    page.open(
        Report(models=(ModelRow("net", 1, (), ArenaRow(9600, 0, 9600, 9600, 9600, "computed"), layout),))
    )
    assert page.each(".arena figcaption b") == ["Peak: 9,600 B occupied at layer 0 CONV_2D"]
    (line,), (head, *_) = page.each(".arena path", BOX), page.each(".plot .level", BOX)
    assert line["top"] == pytest.approx(head["top"], abs=2)
    assert page.each(".buffer span") == ["8,000"]  # the other's would lie under it


def test_the_treemap_opens_a_model_into_its_layers(page, planned):
    (model,) = planned.models
    sizes = {layer.title: layer.flash for layer in model.layers if layer.flash}
    sizes["(structure)"] = model.structure
    linked = link(
        ("model", "g_net", "g_net", "net.o", model.bytes, 0),
        ("kernels", "ADD", "Add", "add.o", 9000, 0),
        models=(replace(model, array="g_net"),),
    )
    for report in (planned, linked):
        page.open(report)
        assert "2 CONV_2D" in page.each(".piece", "it.dataset.name")
        page.all(".tile[data-name=model]")[0].click()
        assert set(page.each(".tile", "it.ariaLabel")) == {f"{name}, {n:,} B" for name, n in sizes.items()}
        about = page.hover(page.all(".tile[data-name='2 CONV_2D']")[0])
        assert about[2:4] == ["1x25x5x64 -> 1x25x5x64", "16,000 B of the arena occupied, the peak"]
    assert page.symbols() == ["g_net"]

    arrays = (("model", name, name, "net.o", model.bytes, 0) for name in ("g_net", "g_other"))
    page.open(link(*arrays, models=linked.models))
    assert "2 CONV_2D" in page.each(".piece[data-name=g_net] .piece", "it.dataset.name")
    assert page.all(".piece[data-name=g_other] .piece") == []


def test_a_tile_filters_the_symbols_to_exactly_its_own(page):
    page.open(
        link(
            ("kernels", "CONV_2D", "Eval", "conv.o", 3000, 0),
            ("kernels", "CONV_2D", "buffer", "conv.o", 0, 40),
            ("kernels", "DEPTHWISE_CONV_2D", "Depthwise", "dw.o", 2000, 0),
            ("application", "kernels.o", "my_CONV_2D", "kernels.o", 1000, 8),
        )
    )
    page.all(".tile")[0].click()
    assert page.symbols() == ["Eval", "Depthwise"]
    page.all(".tile")[0].click()
    assert page.each("output") == ["1 of 4, in kernels / CONV_2D: Flash 3,000 B, SRAM 0 B"]
    page.all("[data-memory=sram]")[0].click()
    page.all(".tile")[0].click()
    assert page.symbols() == ["buffer"]
    page.all("#symbols .all")[0].click()
    assert (page.tiles(), page.symbols()[:2]) == (["kernels", "application"], ["buffer", "my_CONV_2D"])
    assert page.focused() == "Symbol"


def test_the_keyboard_reaches_every_tip_and_never_loses_its_place(page, planned):
    many = (("application", "main.o", f"f{n}", "main.o", 1000 - n, 0) for n in range(20))
    limits = (Verdict("total", "flash", 40_000, 20_000, True, 20_000, "total"),)
    page.open(link(*many, ("kernels", "ADD", "Add", "add.o", 900, 0), models=planned.models, limits=limits))
    tips = []
    for _ in range(15):
        page.press(Keys.TAB)
        tips += page.tip()[:1]
    assert tips == ["total Flash", "application", "f0", "input", tips[-1]]
    page.press(Keys.END)
    assert page.tip()[0] == "Tail"
    page.press(Keys.ESCAPE)
    assert page.tip() == []

    page.all(".tile")[0].send_keys(Keys.ARROW_RIGHT)
    assert (page.focused(), page.tip()[0]) == ("kernels", "kernels")
    page.press(Keys.ENTER, Keys.SPACE)
    page.settle()
    assert (page.focused(), page.tip()[:2]) == ("Add", ["Add", "add.o"])
    page.press(Keys.ESCAPE)
    assert page.focused() == "ADD"
    page.all("#trail button")[0].send_keys(Keys.ENTER)
    assert page.focused() == "kernels"
    page.resize((1000, 800))
    page.settle()
    assert page.focused() == "kernels"
    page.all("#symbols .more")[0].send_keys(Keys.ENTER)
    page.settle()
    assert page.focused("it.rowIndex") == 16 and page.tip()[0] == "f15"


def test_a_phone_shows_whole_names_and_opens_tips_by_touch(page, planned):
    name = "tflite::(anonymous namespace)::EvalQuantizedPerChannel(TfLiteContext*, TfLiteNode*)"
    symbols = ("kernels", "CONV_2D", name, "conv.o", 12_345_678, 1_234_567), ("model", "m", "m", "m.o", 9, 0)
    limits = (Verdict("total", "flash", 16_777_216, 12_345_687, True, 4_431_529, "total"),)
    change = compare(link(symbols[1]), link(*symbols), "main")
    page.open(link(*symbols, models=planned.models, limits=limits, change=change), PHONE)
    assert page.cut_figures() == []
    assert page.each("td.symbol", "it.offsetWidth > 320 && it.scrollWidth <= it.clientWidth") == [True, True]
    assert page.tap(page.all("#limits .bar")[0]) == ["total Flash", "73.6% of 16,777,216"]
    assert page.tap(page.all(".step b")[3]) == ["3 DEPTHWISE_CONV_2D", "16,000 B occupied, the peak"]
    assert page.tap(page.all("td.symbol")[0]) == [name, "conv.o", "kernels: CONV_2D"]
    assert page.tap(page.all("h1")[0]) == []
    for _ in range(2):
        page.tap(page.all(".tile")[0])
    assert page.each("#opened") == ["12,345,678 B, 100.0% of the total, +12,345,678 B against the baseline"]
    assert page.tap(page.all(".tile")[0])[:2] == [name, "conv.o"]


@pytest.mark.parametrize("screen", [DESKTOP, PHONE])
def test_no_figure_is_cut_off(page, planned, screen):
    config = load_config(None, Overrides(models=(EXAMPLE_MODEL,)))
    for report in (planned, awkward(), api.explain(config), api.boards(config), history()):
        page.open(report, screen)
        for row in page.all("tr.opens"):
            row.click()
        assert page.cut_figures() == []
        assert page.each("html, .wide", "it.scrollWidth - it.clientWidth") == [0] * (
            len(page.all(".wide")) + 1
        )


@pytest.mark.parametrize("screen", [DESKTOP, PHONE])
def test_the_first_screen_says_what_broke_why_and_what_to_do(page, over, screen):
    page.open(over, screen)
    assert page.each("header h2") == ["What broke", "Why", "What to do"]
    assert page.each(".cure pre") == ["\n".join(over.remedy.lines)]
    broke, why, cure = page.each(".broke, .why, .cure", BOX)
    assert broke["bottom"] < why["top"] <= cure["top"] and cure["bottom"] < screen[1]
    assert (why["top"] == cure["top"]) == (screen == DESKTOP)
    assert page.cut_figures() == []


@pytest.fixture(scope="module")
def over():
    settings = Overrides(models=(EXAMPLE_MODEL,), kernels="cmsis-nn", board="stm32f411", limits=LIMITS)
    return api.plan(load_config(None, settings))


def history():
    first = HistoryRow("v1", None, "map", "passed", Reading(1_000_000), Reading(200_000, 16))
    grown = {
        "flash": Reading(1_200_000, 200_000, 1_100_000, -100_000),
        "components": (Move("model", 200_000, 0),),
    }
    failed = {"outcome": "failed", "failures": (f"total Flash is 100,000 B over its limit. {AWKWARD[3]}",)}
    return Report(history=(first, replace(first, label="v2", against="v1", **grown, **failed)))


@pytest.mark.parametrize("screen", [DESKTOP, PHONE])
def test_a_history_row_opens_to_why_it_failed(page, screen):
    page.open(history(), screen)
    (row,), (inside,) = page.all("tr.opens"), page.all("tr.opened")
    assert not inside.is_displayed()
    page.tap(row) if screen == PHONE else page.all("tr.opens button")[0].send_keys(Keys.ENTER)
    assert inside.text.startswith(f"FAILED: {history().history[1].failures[0]}\nChange since v1\n")
    assert page.each(".opened tbody td") == ["model", "+200,000", ""]
    assert page.each(".stacked .opened tbody td", "it.dataset.label")[1:] == ["Flash", "SRAM"] * (
        screen == PHONE
    )
    assert ("Flash change" in page.each("tr.opens td", "it.dataset.label")) == (screen == PHONE)
    assert page.each("[aria-expanded]", "it.ariaExpanded") == ["true"]


def test_amber_means_only_that_a_look_is_needed_and_the_page_says_so(page):
    def keys():
        return [key.text.split()[0] for key in page.all(".colours .key") if key.is_displayed()]

    old, new = (link(("kernels", "ADD", "Add", "add.o", size, 0)) for size in (100, 950))
    grown = replace(new, change=compare(old, new, "main"))
    page.open(grown)
    assert (page.all(".warning"), keys()) == ([], [])
    page.open(replace(grown, limits=(Verdict("total", "flash", 1000, 950, True, 50, "total"),)))
    assert (page.each(".warning", "it.className"), keys()) == (["track warning"], ["Amber"])


def test_bars_show_a_time_and_a_second_view_of_a_memory(page):
    report = link(("kernels", "ADD", "Add", "add.o", 100, 100))
    flash, ram = report.regions
    regions = flash, replace(ram, aliases=("DATA",)), replace(ram, name="IRAM", view_of="RAM")
    time = Verdict("time", None, 100_000, 98_250, True, 1750, "run", unit="us")
    on_ram = Verdict("RAM", "sram", 500, 100, True, 400, "region")
    page.open(replace(report, regions=regions, limits=(time, on_ram)))
    assert page.each("#limits .bar:first-child > .r") == ["98.25 ms / 100 ms", "1.75 ms free"]
    notes = ["also called DATA", "a second view of the memory of RAM, whose room it shares"]
    assert page.each("#limits .bar small") == notes
    assert set(notes) <= set(page.each("td"))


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

    times = Reading(98_250, None, 100_000, 1750), Reading(101_000, 2750, 100_000, -1000)
    page.open(Report(history=tuple(HistoryRow("a", None, "map", "passed", time=each) for each in times)))
    assert page.each("figcaption > *") == ["Time 101 ms", "+2.75 ms in all", "limit 100 ms, 1 ms over"]
    assert "100 ms" in page.each(".tick")

    many = (HistoryRow(str(n), None, "map", "passed", Reading(n, 1, 600, 1)) for n in range(500))
    page.open(Report(history=tuple(many)))
    assert page.each(".plot svg *", "it.getBBox().width") == pytest.approx([100, 100], abs=0.5)
