"""picture.py REPORT.html OUT.png: the README's picture, with the straggler's code compared."""

import sys
from pathlib import Path

from browser import Page, chromium

WIDTH_PX = 1200

with chromium() as driver:
    page = Page(driver, Path(sys.argv[1]).resolve().as_uri())
    page.find("#findings button").click()
    page.point("h1", 0.5, 0.5).perform()
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": WIDTH_PX, "height": int(page.find("#functions").location["y"]),
        "deviceScaleFactor": 1, "mobile": False})
    driver.execute_script("scrollTo(0, 0)")
    driver.save_screenshot(sys.argv[2])
