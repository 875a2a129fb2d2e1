"""Chromium, and a report's page in it, as a desktop with a mouse or as a phone with a touch screen."""

import contextlib
import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains

from budget.report import render

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)
DESKTOP, PHONE = (1280, 800), (390, 844)

BOX = "it.getBoundingClientRect().toJSON()"

# Each text with a digit in it that is cut short, lies beside the page, or lies over other text.
CUT_FIGURES = """
const cut = [], seen = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
while (walker.nextNode()) {
  const node = walker.currentNode, range = new Range();
  if (!/\\d/.test(node.data) || node.parentElement.closest("script, #tip, .named > span, .step span"))
    continue;
  range.selectNode(node);
  for (const box of range.getClientRects()) {
    let [left, right, top, bottom] = [0, document.documentElement.clientWidth, -Infinity, Infinity];
    for (let it = node.parentElement; it !== document.body; it = it.parentElement) {
      if (getComputedStyle(it).overflow === "visible") continue;
      const frame = it.getBoundingClientRect();
      [left, right] = [Math.max(left, frame.left), Math.min(right, frame.right)];
      [top, bottom] = [Math.max(top, frame.top), Math.min(bottom, frame.bottom)];
    }
    if (box.top >= bottom - 1) continue; // left out whole
    if (box.left < left - 1 || box.right > right + 1 || box.bottom > bottom + 1) cut.push(node.data);
    const meets = (it) => it.left < box.right - 1 && box.left < it.right - 1
      && it.top < box.bottom - 3 && box.top < it.bottom - 3;
    if (seen.some(meets)) cut.push(node.data);
    seen.push(box);
  }
}
return cut;
"""


@contextlib.contextmanager
def chromium():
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


class Page:
    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder

    def open(self, report, screen=DESKTOP):
        file = self.folder / "report.html"
        file.write_text(render(report, "html"), encoding="ascii")
        self.resize(screen)
        self.browser.get(file.as_uri())

    def resize(self, screen):
        (width, height), is_phone = screen, screen == PHONE
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": is_phone}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": is_phone})

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def each(self, selector, expression="it.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map((it) => {expression})"
        return self.browser.execute_script(script, selector)

    def tip(self):
        """The lines of the tooltip, which must lie wholly on the screen if it is shown."""
        (box,), (width,) = self.each("#tip", BOX), self.each("html", "it.clientWidth")
        assert box["left"] >= 0 and box["right"] <= width and box["top"] >= 0
        return self.each("#tip:not([hidden]) div")

    def hover(self, element):
        self._centre(element)
        ActionChains(self.browser, duration=0).move_to_element(element).perform()
        return self.tip()

    def tap(self, element):
        point = self._centre(element)
        for kind, points in (("touchStart", [point]), ("touchEnd", [])):
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        self.settle()
        return self.tip()

    def press(self, *keys):
        ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def focused(self, expression="it.dataset.name ?? it.textContent"):
        return self.browser.execute_script(f"const it = document.activeElement; return {expression}")

    def settle(self):
        """Wait until the browser has drawn, and so has sent the events of a scroll or a new size."""
        self.browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def tiles(self):
        return self.each(".tile", "it.dataset.name")

    def symbols(self):
        return self.each("#symbols td:first-child")

    def cut_figures(self):
        return self.browser.execute_script(CUT_FIGURES)

    def _centre(self, element):
        script = "const it = arguments[0]; it.scrollIntoView({block: 'center'}); return " + BOX
        box = self.browser.execute_script(script, element)
        return {"x": box["left"] + box["width"] / 2, "y": box["top"] + box["height"] / 2}
