"""Reads a page of `phprof html` in a headless browser, as its user would."""
import contextlib
import os
import shutil
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

import machine
import marionette

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"]
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
READ_TABLE = """
    const [head, ...rows] = Array.from(arguments[0].rows, row => Array.from(row.cells));
    return rows.map(row => Object.fromEntries(
        row.map((cell, place) => [head[place].textContent, cell.textContent])));"""


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    # Chromium refuses to start its sandbox as root.
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield Browser(driver)


@contextlib.contextmanager
def firefox():
    with marionette.connection(FIREFOX) as connection:
        yield Firefox(webdriver.Remote(connection, options=webdriver.FirefoxOptions()))


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def set_window(self, width, scheme):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def open(self, path, width=1440, scheme="light", place=""):
        """Returns once the page has been drawn."""
        self.set_window(width, scheme)
        self.driver.get("about:blank")
        self.driver.get(Path(path).resolve().as_uri() + place)
        self.settle()

    def place(self):
        """What follows the # of the address."""
        return dict(parse_qsl(urlsplit(self.driver.current_url).fragment))

    def go(self, where):
        """`where` is back, forward or refresh."""
        getattr(self.driver, where)()
        self.settle()

    def settle(self):
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def console(self):
        """What was logged since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def all(self, selector):
        """The elements that can be seen."""
        return [found for found in self.driver.find_elements(By.CSS_SELECTOR, selector)
                if found.is_displayed()]

    def one(self, selector):
        [found] = self.all(selector)
        return found

    def texts(self, selector):
        return [found.text for found in self.all(selector)]

    def click(self, selector, text):
        [found] = [found for found in self.all(selector) if found.text == text]
        found.click()
        self.settle()

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()
        self.settle()

    def pointer_at(self, selector, x, y):
        """Actions that start `x` and `y` pixels from the element's top left corner."""
        found = self.one(selector)
        if machine.version_in(webdriver.__version__) < (4, 3):  # later ones count from the middle
            return webdriver.ActionChains(self.driver).move_to_element_with_offset(found, x, y)
        return webdriver.ActionChains(self.driver, duration=0).move_to_element_with_offset(
            found, x - found.size["width"] // 2, y - found.size["height"] // 2)

    def focused(self):
        return self.driver.switch_to.active_element

    def table(self, label):
        """The rows in view, each by column title."""
        return self.driver.execute_script(READ_TABLE, self.one(f"table[aria-label='{label}']"))

    def column(self, label, title):
        return [row[title] for row in self.table(label)]

    def figures(self, selector):
        return dict(zip(*(self.texts(f"{selector} .figures {tag}") for tag in ("dt", "dd"))))

    def pixels(self):
        """What the canvas in view shows."""
        return self.driver.execute_script("return arguments[0].toDataURL()", self.one("canvas"))


class Firefox(Browser):
    def set_window(self, width, scheme):
        """Its scheme stays light, and its window is at least 500 pixels wide."""
        self.driver.set_window_rect(width=width, height=1100)

    def console(self):
        """Its protocol does not give the log."""
        return []
