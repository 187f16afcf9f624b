"""The HTML report, as a user meets it in a browser."""

import json
import re
import sqlite3
import statistics
from contextlib import closing

import pytest
from selenium.webdriver.common.keys import Keys

from browser import Page, chromium
from harness import BUILT, CPUS, wait_for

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
        page.frame("relax").value_of_css_property("background-color")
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
    page.choose("place")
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
    hot = [i for i, colours in enumerate(zip(early, late)) if len(set(colours)) > 1]
    assert "A column is" in page.find("#rows-note").text
    assert page.find("#heat-top").text.startswith("89 ms")
    page.find(HEAT).send_keys(Keys.RIGHT, *[Keys.PAGE_DOWN] * 35)
    assert page.figures()["Late by"] == "89 ms" and str(tid) in page.figures()["Came last"]
    assert 0 < len(hot) < 8
    assert hot[0] == pytest.approx(len(late) * 700 / profile.json["steps"]["count"], abs=8)


def add_stacks(profile, count, name):
    """Each has one sample. `name` is SQL, of a number i from a million up."""
    change(profile, f"""
        CREATE TEMP TABLE n AS WITH RECURSIVE up(i) AS
            (SELECT 1000000 UNION ALL SELECT i + 1 FROM up WHERE i < {999999 + count})
            SELECT i FROM up;
        CREATE TEMP TABLE f AS SELECT * FROM frames WHERE name = 'relax' LIMIT 1;
        CREATE TEMP TABLE s AS SELECT * FROM samples WHERE state = 0 LIMIT 1;
        INSERT INTO frames (id, kind, name, module, source, line)
            SELECT i, kind, {name}, module, source, line FROM n, f;
        INSERT INTO stacks (id, parent, frame) SELECT i, stack, i FROM n, s;
        CREATE TEMP TABLE more AS SELECT s.*, i FROM s, n;
        UPDATE more SET stack = i, time_ns = i;
        ALTER TABLE more DROP COLUMN i;
        INSERT INTO samples SELECT * FROM more;""")


def test_too_many_stacks_are_cut_short_and_no_sample_is_lost(show, straggler, folder):
    add_stacks(straggler, 60000, "printf('%.200c%d', 'f', i)")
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


def step_shares(page, x):
    """What the step chart says of the step at that share of its width."""
    page.hover("#steps-chart .plot", x, 0.5)
    return {name: float(share) / 100 for name, share
            in re.findall(r"([a-z]+) ([\d.]+)%", page.find("#tip").text)}


def test_a_pipelines_step_chart_agrees_with_its_fragments(cprof, build, show):
    page = show(cprof.record("--", build("pipeline.c"), 9, 20_000_000, ORDER, ORDER, "watched"))
    idle = float(re.search(r"idle for ([\d.]+)%", page.find("#pipeline-note").text)[1]) / 100
    unmarked = 0.06  # the update at the end of each step
    # The median, since one step may be disturbed.
    useful = statistics.median(step_shares(page, x / 10)["useful"] for x in range(2, 9))
    assert idle > 0.2 and useful == pytest.approx(1 - idle + unmarked, abs=0.1)


def test_a_main_thread_that_only_waits_comes_last_and_is_no_part_of_the_mean(cprof, build, show):
    profile = cprof.record("--", build("shapes.c"), "pool", "--rounds", 4, "--unit", 70_000_000)
    page = show(profile)
    page.choose("thread")
    assert min(step_shares(page, x / 10)["blocked"] for x in range(2, 9)) < 0.25
    assert page.texts("#timeline-chart .row")[-1].startswith(f"{min(profile.pids)} ")


def test_each_gauge_has_a_chart(cprof, build, show):
    profile = cprof.record("--", build("gauges.c"), 50, "markers", "starved")
    page = show(profile)
    assert len(page.texts("#gauges canvas")) == len(profile.json["gauges"]) > 0
    assert profile.json["gauges"][0]["name"] in page.find("#gauges h2").text


@pytest.mark.parametrize("filters", [(), ("--steps", 999999)])
def test_an_empty_profile_says_so(cprof, spawn, show, filters):
    profile = cprof.record("-d", 0.3, "-p", spawn("sleep", 100).pid)
    change(profile, "DELETE FROM samples")
    page = show(profile, *filters)
    assert page.find("#empty").is_displayed() and not page.find("#code").is_displayed()


@pytest.fixture
def served(cprof, straggler):
    server = cprof.spawn("serve", straggler.recording, "--listen", "127.0.0.1:0")
    return re.search(r"http://127\.0\.0\.1:\S+", server.expect("cprof-bpf: serving").stderr)[0]


def test_the_page_works_under_the_policy_that_serve_sends(served, driver):
    page = Page(driver, served)
    page.choose("up")
    assert "extra_work" in page.texts(".frame")
    assert (page.console(), page.requests()) == ([], [served])


def test_a_served_selection_outlives_a_reload_and_goes_back(served, driver):
    page = Page(driver, served)
    page.find("#slowest-steps .link").click()
    chosen = page.find("#selected").text
    wait_for(lambda: "range=" in driver.current_url, "the link to follow")
    page.find("#search").send_keys("<b>&x")
    wait_for(lambda: driver.current_url.endswith("x"), "the link to follow")
    driver.refresh()
    assert page.find("#selected").text == chosen != "Everything"
    assert page.find("#search").get_property("value") == "<b>&x"
    link = page.copied_by("#actions :last-child")
    assert "token" not in link and link.split("#")[1] == driver.current_url.split("#")[1]
    while "#" in driver.current_url:
        driver.back()
    wait_for(lambda: page.find("#selected").text == "Everything", "the page to go back")


def test_serve_links_the_other_formats_and_says_what_is_wrong_with_a_url(served, driver):
    page = Page(driver, served)
    link = page.find("#formats [href$=folded]")
    assert "token" not in link.get_property("href")
    link.click()
    wait_for(lambda: "report.folded" in driver.current_url, "the other format")
    assert "extra_work" in page.find("body").text
    for url, cause in [(served + "0", "token is wrong"), (served.split("?")[0], "token is missing"),
                       (served + "&tid=x", "tid")]:
        assert cause in Page(driver, url).find("body").text


def test_a_link_to_what_the_page_lacks_selects_nothing(cprof, straggler, folder, driver):
    cprof.run("report", straggler.recording, "-o", "report.html")
    page = Page(driver, f"{(folder / 'report.html').as_uri()}"
                "#kind=__proto__&lane=1@x&range=9_2&zoom=x&focus=99999&search=/(/")
    assert page.find("#selected").text == "Everything" and "relax" in page.texts(".frame")
    assert "regular expression" in page.find("#matches").text
    assert page.console() == []


def test_the_figures_and_the_step_chart_follow_the_selection(show, straggler):
    page, tid = show(straggler), str(straggler.process.value("worker 1"))
    page.choose("thread")
    before = page.figures(), page.find("#steps-chart canvas").screenshot_as_png
    page.find("#timeline-chart .row.marked").click()
    assert tid in page.find("#steps-title").text
    assert page.find("#steps-chart canvas").screenshot_as_png != before[1]
    assert page.figures()["Samples"] != before[0]["Samples"]
    assert "Came last in" in page.figures().keys() - before[0].keys()


@pytest.fixture
def rare(cprof, build):
    """Of 1,500 steps, every hundredth is slow."""
    return cprof.record("-F", 999, "--", build("team.c"), "--pin", "--steps", 1500, "--work-us",
                        1000, "--delay-ms", 300, "--extra-percent", 5000, "--every", 100)


def test_one_slow_step_of_a_long_run_has_its_late_worker_and_its_code(show, rare):
    page = show(rare)
    page.choose("thread")
    page.find("#slowest-steps tr:nth-child(4) .link").click()
    assert re.fullmatch(r"step [\d,]+", page.find("#selected").text)
    assert page.find("#scope").text.startswith(page.find("#selected").text + ":")
    assert str(rare.process.value("worker 1")) in page.figures()["Came last"]
    assert "extra_work" in page.texts(".frame")
    page.find("#zoom-chosen").click()
    assert len(page.texts("#timeline-chart .x-axis span")) == 1
    page.choose("time")
    assert all(text.endswith("s") for text in page.texts("#timeline-chart .x-axis span"))
    page.find("#zoom-reset").click()
    assert not page.find("#zoom-reset").is_enabled()


def test_slow_steps_against_the_rest_show_the_added_code_alone(show, rare):
    page = show(rare)
    page.find("#slow").click()
    assert page.texts("#functions .link")[0] == "extra_work"
    colours = {name: page.frame(name).value_of_css_property("background-color")
               for name in ("extra_work", "all")}
    assert colours["extra_work"] == colours["all"]
    assert "a step" in page.find("#flame-legend").text


def test_a_finding_selects_its_worker_and_its_code(show, straggler):
    page = show(straggler)
    [finding] = [found for found in straggler.json["findings"] if found["cause"] == "more-work"]
    page.find(f"#findings li:nth-child({straggler.json['findings'].index(finding) + 1}) button") \
        .click()
    assert page.find("#selected").text != "Everything"
    assert page.find("#search").get_property("value") == "extra_work"


def test_a_filtered_page_says_what_it_leaves_out(show, straggler):
    page = show(straggler, "--cpu", CPUS[0], "--steps", "10-40")
    for part in ("#filters", "#selected", "#scope"):
        assert f"--cpu {CPUS[0]} --steps 10-40" in page.find(part).text


def test_narrow_frames_are_found_and_fill_the_bottom_up_graph(show, straggler):
    add_stacks(straggler, 3000, "printf('tiny%d', i)")
    page = show(straggler)
    page.choose("up")
    widths = page.driver.execute_script("""return [...document.querySelectorAll(".frame")]
        .filter(box => box.style.top === "20px").map(box => parseFloat(box.style.width))""")
    assert sum(widths) == pytest.approx(100, abs=0.1)
    page.find("#search").send_keys("/^tiny100000[12]$/")
    assert page.find("#matches").text.endswith(": 2 samples.")
    assert sorted(page.texts("#functions .link")[:2]) == ["tiny1000001", "tiny1000002"]


def test_a_function_is_one_box_until_its_lines_are_asked_for(cprof, build, show):
    page = show(cprof.record("--lines", "-F", 999, "--", build("team.c", "-g"), "--steps", 50))
    assert not any("team.c:" in name for name in page.texts(".frame"))
    page.find("#lines").click()
    assert any("team.c:" in name for name in page.texts(".frame"))


def test_a_wall_page_has_one_total_of_samples(cprof, build, show):
    page = show(cprof.record("--wall", "--", build("team.c"), "--steps", 50, "--nap-us", 5000))
    assert page.figures()["Samples"] == f"{samples_shown(page):,}"


def test_a_phone_fits_the_page_and_selects_by_touch(show, straggler):
    page = show(straggler)
    page.become_phone()
    assert page.driver.execute_script("return document.documentElement.scrollWidth") <= 390
    page.touch("#steps-chart .plot", 0.2, 0.4, 0.6)
    wait_for(lambda: "–" in page.find("#selected").text, "the drag to select steps")


def test_spinning_is_found_and_a_row_searches_and_copies_its_name(cprof, build, show):
    page = show(cprof.record("-F", 999, "--", "env", "OMP_WAIT_POLICY=active",
                             build("team.c", "-fopenmp"), "--pin", "--extra-percent", 100,
                             "--steps", 100))
    page.find("#search").send_keys("[spinning]")
    assert page.find("#matches").text.startswith(page.figures()["Spinning"])
    name = page.texts("#functions .link")[0]
    assert page.copied_by("#functions .link + button") == name
    page.find("#functions td:last-child").click()
    assert page.find("#search").get_property("value") == name
    page.frame("extra_work").click()
    page.find("#unzoom").click()
    assert "relax" in page.texts(".frame")


def test_the_svg_zooms_and_searches(cprof, straggler, folder, driver):
    cprof.run("report", straggler.recording, "-o", "flame.svg")
    page = Page(driver, (folder / "flame.svg").as_uri())
    page.point("input", 0.5, 0.5).click().send_keys("extra_").perform()
    assert float(page.find("output").text.split("%")[0]) == pytest.approx(
        100 * straggler.stacks.share("extra_work"), abs=0.5)
    box, root = page.find("[data-name=extra_work] rect"), page.find("[data-name=all] rect")
    box.click()
    assert box.get_attribute("width") == root.get_attribute("width")
    assert not page.find("[data-name=relax]").is_displayed() and page.console() == []


def test_the_page_of_a_wide_and_long_job_is_small(cprof, spawn, folder):
    """Past 500 steps only their list grows, so a tenth of the run stands for all of it."""
    spawn(BUILT.parent / "tests/bench/make_recording", 256, 2000, "wide.cprof").finish()
    page = cprof.run("report", "wide.cprof", "--format", "html").stdout
    data = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
    by_step = [data["listed"], *(view["holders"] for view in data["views"].values())]
    assert len(data["listed"]["numbers"]) == 2000
    assert len(page) + 9 * len(json.dumps(by_step)) < 8e6


def test_the_charts_of_a_large_recording_are_kept_for_the_next_page(cprof, spawn, folder):
    def charts(*options):
        page = cprof.run("report", "wide.cprof", "--format", "html", *options).stdout
        return json.loads(re.search(r'id="data">(.*?)</script>', page)[1]) | {"report": None}

    spawn(BUILT.parent / "tests/bench/make_recording", 256, 1000, "wide.cprof").finish()
    kept = folder / "wide.cprof.charts"
    fresh = charts("--no-cache")
    assert not kept.exists() and charts() == fresh
    first = kept.stat().st_ino
    assert charts() == fresh and kept.stat().st_ino == first
    kept.write_text(kept.read_text().replace('"steps":1000', '"steps":1001'))
    assert charts() == fresh
    assert charts("--steps", "1-10")["steps"] == 10
