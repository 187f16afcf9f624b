"""Headless browsers, and the HTML report in Chromium."""

import contextlib
import json
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service as FirefoxService

from runtimes import tool

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--hide-scrollbars", "--window-size=1200,2400")


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS + (("--no-sandbox",) if os.geteuid() == 0 else ()):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@contextlib.contextmanager
def firefox(scheme):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("layout.css.prefers-color-scheme.content-override",
                           ("dark", "light").index(scheme))
    options.set_preference("dom.w3c_touch_events.enabled", 1)
    options.set_preference("network.dns.disabled", True)
    service = FirefoxService(str(tool("geckodriver", "geckodriver")), log_path=os.devnull)
    with webdriver.Firefox(service=service, options=options) as driver:
        driver.set_window_size(1200, 2400)
        yield driver


class Page:
    def __init__(self, driver, url, scheme="light"):
        self.driver = driver
        driver.get("about:blank")
        for log in ("browser", "performance"):
            driver.get_log(log)
        self.set_scheme(scheme)
        driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        driver.get(url)

    def set_scheme(self, scheme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def frame(self, name):
        return self.driver.find_elements(By.CLASS_NAME, "frame")[self.texts(".frame").index(name)]

    def choose(self, value):
        self.find(f"label:has([value={value}])").click()

    def point(self, selector, x, y, actions=None):
        """Actions that move the pointer to these shares of an element's width and height."""
        element = self.find(selector)
        return (actions or webdriver.ActionChains(self.driver, duration=0)) \
            .move_to_element_with_offset(element, (x - 0.5) * element.size["width"],
                                         (y - 0.5) * element.size["height"])

    def hover(self, selector, x, y):
        """Unlike an action, exact to a fraction of a pixel."""
        box = self.driver.execute_script("return arguments[0].getBoundingClientRect()",
                                         self.find(selector))
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {
            "type": "mouseMoved", "x": box["x"] + x * box["width"],
            "y": box["y"] + y * box["height"]})

    def become_phone(self):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": 390, "height": 2400, "deviceScaleFactor": 1, "mobile": False})

    def touch(self, selector, *xs, y=0.5):
        """A finger goes down at the first of these shares of the width, and up at the last."""
        box = self.driver.execute_script("return arguments[0].getBoundingClientRect()",
                                         self.find(selector))
        points = [[{"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}]
                  for x in xs]
        kinds = ["touchStart", *["touchMove"] * (len(xs) - 1), "touchEnd"]
        for kind, point in zip(kinds, [*points, []]):
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent",
                                        {"type": kind, "touchPoints": point})

    def figures(self):
        return dict(zip(self.texts("#figures dt"), self.texts("#figures dd")))

    def copied_by(self, selector):
        """Clicks a button, and gives what it put on the clipboard."""
        self.driver.execute_script("""addEventListener("copy", event => {
            window.copied = event.clipboardData.getData("text/plain"); })""")
        self.find(selector).click()
        return self.driver.execute_script("return window.copied")

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def console(self):
        return self.driver.get_log("browser")

    def requests(self):
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
        return [url for url in urls if not url.startswith("data:")]
