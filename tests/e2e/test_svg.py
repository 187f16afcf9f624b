"""The flame graph as SVG."""

import re
from collections import Counter, namedtuple
from xml.etree import ElementTree

import pytest

from harness import CPUS

SVG = "{http://www.w3.org/2000/svg}"
ROUNDING_PX = 1

Box = namedtuple("Box", "name samples left right y")


def draw(cprof, profile, *options):
    text = cprof.run("report", profile.recording, "--format", "svg", *options).stdout
    return ElementTree.fromstring(text)


def boxes_of(picture):
    boxes = []
    for group in picture.iter(SVG + "g"):
        name, samples = re.fullmatch(r"(.*) \((\d+) sample.*\)",
                                     group.findtext(SVG + "title")).groups()
        left, width, y = (float(group.find(SVG + "rect").get(key)) for key in ("x", "width", "y"))
        boxes.append(Box(name, int(samples), left, left + width, y))
    return boxes


def samples_by_name(picture):
    counts = Counter()
    for box in boxes_of(picture):
        counts[box.name] += box.samples
    return counts


@pytest.fixture
def recorded(cprof, team):
    return cprof.record("-F", 499, "-d", 1, "-p", team("--extra-percent", 100).pid)


def test_boxes_are_as_wide_as_their_samples_and_hang_from_their_callers(cprof, recorded, folder):
    cprof.run("report", recorded.recording, "-o", "flame.svg")
    picture = ElementTree.parse(folder / "flame.svg").getroot()
    counts, (root, *boxes) = samples_by_name(picture), boxes_of(picture)
    assert root.samples == recorded.stacks.total
    for name in ("relax", "extra_work"):
        assert counts[name] == recorded.stacks.through(name).total > 0
    for box in boxes:
        assert box.right - box.left == pytest.approx(
            (root.right - root.left) * box.samples / root.samples, abs=2 * ROUNDING_PX)
        row_above = max(other.y for other in (root, *boxes) if other.y < box.y)
        assert any(other.left - ROUNDING_PX <= box.left and box.right <= other.right + ROUNDING_PX
                   for other in (root, *boxes) if other.y == row_above)


def test_it_honours_by_and_the_filters(cprof, recorded):
    options = ("--by", "cpu", "--cpu", CPUS[1])
    counts = samples_by_name(draw(cprof, recorded, *options))
    total = cprof.report(recorded.recording, *options).stacks.total
    assert 0 < counts["all"] == counts[f"[cpu:{CPUS[1]}]"] == total < recorded.stacks.total


def test_an_empty_graph_says_why(cprof, recorded):
    picture = draw(cprof, recorded, "--tid", 0)
    assert not boxes_of(picture)
    assert "No samples pass the filters." in picture.itertext()


@pytest.mark.parametrize("name, shown", [
    ("<script>a()</s>", "<script>a()</s>"),
    ("]]>&\"'\x1b\udce4", "]]>&\"'\ufffd\ufffd"),
])
def test_a_threads_name_stays_text(cprof, spinner, name, shown):
    picture = draw(cprof, cprof.record("-F", 499, "-d", 0.3, "-p", spinner("--name", name).pid))
    assert samples_by_name(picture)[shown] > 0
    assert {element.tag for element in picture.iter()} == {
        SVG + tag for tag in ("svg", "title", "g", "rect", "text", "script")}
    [script] = picture.iter(SVG + "script")
    assert "a()" not in script.text
