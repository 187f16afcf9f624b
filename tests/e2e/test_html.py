"""The HTML report, as a user meets it in a browser."""

import re
import sqlite3
from contextlib import closing

import pytest
from selenium.webdriver.common.keys import Keys

from browser import Page, chromium
from harness import CPUS, wait_for

HEAT = "#heat-chart .plot"
ORDER = "f0 f1 f2 b0 b1 b2"


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started


@pytest.fixture
def show(cprof, folder, driver):
    """show(profile) opens its page, which must neither log nor fetch anything in the test."""
    path, pages = folder / "report.html", []

    def open_page(profile, *args):
        cprof.run("report", profile.recording, "-o", path, *args)
        pages.append(Page(driver, path.as_uri()))
        return pages[0]

    yield open_page
    for page in pages:
        assert page.console() == []
        assert page.requests() == [path.as_uri()]


@pytest.fixture
def straggler(cprof, build):
    return cprof.record("-F", 999, "--", build("team.c"), "--pin", "--steps", 100, "--delay-ms",
                        300, "--extra-percent", 100)


def samples_shown(page):
    return int(re.search(r": ([\d,]+) sample", page.find("#scope").text)[1].replace(",", ""))


def change(profile, script):
    with closing(sqlite3.connect(profile.recording)) as database:
        database.executescript(script)


def heat_colours(page, row):
    return page.driver.execute_script("""
        const canvas = document.querySelector("#heat-chart canvas");
        const copy = new OffscreenCanvas(canvas.width, 1).getContext("2d");
        copy.drawImage(canvas, 0, -arguments[0]);
        return [...new Uint32Array(copy.getImageData(0, 0, canvas.width, 1).data.buffer)];""", row)


def test_a_click_on_the_stragglers_cell_shows_its_extra_function(show, straggler):
    page = show(straggler)
    assert page.find("h1").text.split() == straggler.json["verdict"].split()
    assert samples_shown(page) == straggler.stacks.total
    page.choose("cpu")
    page.point(HEAT, 0.5, 0.25).click().perform()
    assert "relax" in page.texts(".frame") and "extra_work" not in page.texts(".frame")
    page.point(HEAT, 0.5, 0.75).click().perform()
    assert page.find("#scope").text.startswith(f"CPU {CPUS[1]}:")
    assert "extra_work" in page.texts(".frame")
    page.find("#compare").click()
    assert page.frame("extra_work").value_of_css_property("background-color") != \
        page.frame("all").value_of_css_property("background-color")
    assert "in the rest" in page.find("#scope").text


def test_dragged_steps_have_the_samples_that_the_filter_gives(cprof, show, straggler):
    page = show(straggler)
    page.point(HEAT, 0.6, 0.5, page.point(HEAT, 0.3, 0.5).click_and_hold()).release().perform()
    first, last = re.match(r"steps (\d+)–(\d+):", page.find("#scope").text).groups()
    filtered = cprof.report(straggler.recording, "--steps", f"{first}-{last}")
    assert 0 < samples_shown(page) == filtered.stacks.total < straggler.stacks.total


def test_the_keys_select_search_and_zoom(show, straggler):
    page = show(straggler)
    page.choose("thread")
    page.find(HEAT).send_keys(Keys.DOWN, Keys.DOWN)
    assert samples_shown(page) == straggler.thread(straggler.process.value("worker 1"))["samples"]
    page.press(Keys.RIGHT, Keys.SHIFT, Keys.RIGHT, Keys.RIGHT)
    first, last = re.search(r"steps (\d+)–(\d+):", page.find("#scope").text).groups()
    assert int(last) - int(first) == 2
    page.press(Keys.ESCAPE, "/", "EXTRA_w")
    share = float(page.find("#matches").text.split("%")[0]) / 100
    assert share == pytest.approx(straggler.stacks.share("extra_work"), abs=0.001)
    page.frame("extra_work").send_keys(Keys.ENTER)
    assert "relax" not in page.texts(".frame")
    page.press(Keys.ESCAPE)
    assert "relax" in page.texts(".frame")
    page.choose("up")
    assert page.frame("relax").location["y"] < page.frame("run_worker").location["y"]


def test_the_heat_map_follows_the_colour_scheme(show, straggler):
    page = show(straggler)
    light = heat_colours(page, 0)
    page.set_scheme("dark")
    wait_for(lambda: heat_colours(page, 0) != light, "the page to hear of the new scheme")
    assert not set(heat_colours(page, 0)) & set(light[:1])


def test_one_late_step_among_thousands_stays_visible(cprof, build, show):
    profile = cprof.record("--", build("team.c"), "--pin", "--steps", 3000, "--work-us", 500,
                           "--delay-ms", 300)
    tid = profile.process.value("worker 1")
    change(profile, f"""
        UPDATE steps SET shares = (
            SELECT json_group_array(json_array(thread, cpu, arrive_ns - steps.start_ns, wait_ns,
                iif(tid = {tid} AND step = (SELECT min(id) + 700 FROM steps), 90, 1) * 1000000))
            FROM shares JOIN threads t ON t.id = thread WHERE step = steps.id);""")
    page = show(profile)
    page.choose("thread")
    early, late = heat_colours(page, 0), heat_colours(page, 1)
    [column] = [i for i, colours in enumerate(zip(early, late)) if len(set(colours)) > 1]
    assert "A column is" in page.find("#heat-note").text
    page.hover(HEAT, (column + 0.5) / len(late), 0.75)
    assert "late by 89 ms at worst" in page.find("#tip").text


def test_too_many_stacks_are_cut_short_and_no_sample_is_lost(show, straggler, folder):
    change(straggler, """
        CREATE TEMP TABLE n AS WITH RECURSIVE up(i) AS
            (SELECT 1000000 UNION ALL SELECT i + 1 FROM up WHERE i < 1059999) SELECT i FROM up;
        CREATE TEMP TABLE f AS SELECT * FROM frames WHERE name = 'relax' LIMIT 1;
        CREATE TEMP TABLE s AS SELECT * FROM samples WHERE state = 0 LIMIT 1;
        INSERT INTO frames (id, kind, name, module, source, line)
            SELECT i, kind, printf('%.200c%d', 'f', i), module, source, line FROM n, f;
        INSERT INTO stacks (id, parent, frame) SELECT i, stack, i FROM n, s;
        CREATE TEMP TABLE more AS SELECT s.*, i FROM s, n;
        UPDATE more SET stack = i, time_ns = i;
        ALTER TABLE more DROP COLUMN i;
        INSERT INTO samples SELECT * FROM more;""")
    page = show(straggler)
    assert samples_shown(page) == straggler.stacks.total + 60000
    assert "[rare]" in page.texts(".frame") and "[rare]" in page.find("#flame-note").text
    assert (folder / "report.html").stat().st_size < 1e6


@pytest.mark.parametrize("name", ["</script><img>", "<!--<script>"])
def test_a_thread_named_like_markup_stays_text(cprof, spinner, show, name):
    page = show(cprof.record("-d", 0.5, "-p", spinner("--name", name).pid))
    page.choose("thread")
    assert page.find("#heat-title").text == "Time waiting to run"
    assert name in page.texts(".frame")
    assert any(label.endswith(name) for label in page.texts(".y-axis .row"))
    assert len(page.texts("script, img")) == 2


def test_a_pipeline_shows_every_fragment_of_its_typical_step(cprof, build, show):
    profile = cprof.record("--", build("pipeline.c"), 10, 500_000, ORDER, ORDER, "watched")
    page = show(profile)
    assert sorted(page.texts(".fragment")) == sorted(4 * "012")
    page.hover(".fragment", 0.5, 0.5)
    assert page.find("#tip").text.startswith("fwd, stage 0, microbatch 0")


def test_each_gauge_has_a_chart(cprof, build, show):
    profile = cprof.record("--", build("gauges.c"), 50, "markers", "starved")
    page = show(profile)
    assert len(page.texts("#gauges svg")) == len(profile.json["gauges"]) > 0
    assert profile.json["gauges"][0]["name"] in page.find("#gauges h2").text


@pytest.mark.parametrize("filters", [(), ("--steps", 999999)])
def test_an_empty_profile_says_so(cprof, spawn, show, filters):
    profile = cprof.record("-d", 0.3, "-p", spawn("sleep", 100).pid)
    change(profile, "DELETE FROM samples")
    page = show(profile, *filters)
    assert page.find("#empty").is_displayed() and not page.find("#code").is_displayed()


def test_the_page_works_under_the_policy_that_serve_sends(cprof, straggler, driver):
    server = cprof.spawn("serve", straggler.recording, "--listen", "127.0.0.1:0")
    url = re.search(r"http://127\.0\.0\.1:\S+", server.expect("cprof-bpf: serving").stderr)[0]
    page = Page(driver, url)
    page.choose("up")
    assert "extra_work" in page.texts(".frame")
    assert (page.console(), page.requests()) == ([], [url])
