"""The HTML report works in Firefox too. test_html.py covers each feature, in Chromium."""

import re

import pytest
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from browser import firefox
from harness import BUILT, wait_for
from runtimes import needs

pytestmark = needs("geckodriver")


def drag_a_finger(driver, element):
    actions = ActionBuilder(driver, mouse=PointerInput("touch", "finger"))
    actions.pointer_action.move_to(element, -100, 5).pointer_down() \
        .move_to(element, 0, 5).move_to(element, 100, 5).pointer_up()
    actions.perform()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_keys_and_a_finger_select_in_either_colour_scheme(cprof, spawn, folder, scheme):
    spawn(BUILT.parent / "tests/bench/make_recording", 4, 400, "made.cprof").finish()
    cprof.run("report", "made.cprof", "-o", "report.html")
    with firefox(scheme) as driver:
        def find(selector):
            return driver.find_element(By.CSS_SELECTOR, selector)

        driver.get((folder / "report.html").as_uri())
        red = int(re.search(r"\d+", find("body").value_of_css_property("background-color"))[0])
        assert (red < 128) == (scheme == "dark")
        assert "extra_work" in find("#code").text

        chart = find("#heat-chart .plot")
        chart.send_keys(Keys.ARROW_RIGHT, Keys.ARROW_DOWN)
        assert re.fullmatch(r"\d+ solver, step \d+", find("#selected").text)
        chart.send_keys(Keys.ESCAPE)
        assert find("#selected").text == "Everything"

        drag_a_finger(driver, chart)
        wait_for(lambda: "range=" in driver.current_url and "–" in find("#selected").text,
                 "the drag to select steps")
        assert find("#scope").text.startswith(find("#selected").text + ":")
