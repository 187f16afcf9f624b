"""The text report, JSON, folded stacks with their roots and filters, and the help."""

import json
import os
import pty
import re

import pytest

from harness import BUILT, CPUS, UNPRIVILEGED, Stacks

SCREEN_LINES, SCREEN_COLUMNS = 50, 100


@pytest.fixture
def recorded(cprof, team):
    return cprof.record("-F", 499, "-d", 1, "-p", team("--extra-percent", 100).pid)


def test_the_text_on_one_straggler_fits_a_screen(cprof, spawn):
    """A made-up run, since each hiccup of a real one adds its lines."""
    spawn(BUILT.parent / "tests/bench/make_recording", 4, 400, "made.cprof").finish()
    text = cprof.run("report", "made.cprof").stdout
    assert "extra_work" in text and len(text.splitlines()) <= SCREEN_LINES


def test_the_text_is_narrow_enough_and_covers_every_topic(recorded):
    assert max(map(len, recorded.text.splitlines())) <= SCREEN_COLUMNS
    for word in ("cpu", "thread", "step", "relax", "lost", "dealt"):
        assert word in recorded.text.lower()


def test_a_filter_that_leaves_no_stack_says_so(cprof, recorded):
    process = cprof.run("report", recorded.recording, "-f", "--steps", 999999)
    assert process.stdout == "" and "the steps are numbered" in process.stderr


def test_all_formats_agree_on_the_samples(cprof, recorded):
    report = json.loads(cprof.run("report", recorded.recording, "--format", "json").stdout)
    assert report == recorded.json
    assert Stacks.parse(cprof.run("report", recorded.recording, "-f").stdout) == recorded.stacks
    for part in ("threads", "cpus"):
        assert sum(row["samples"] for row in report[part]) == recorded.stacks.total
    assert len({(s.name, *s.frames) for s in recorded.stacks}) == len(recorded.stacks)


def test_by_adds_roots_that_match_the_recording(cprof, recorded):
    stacks = cprof.report(recorded.recording, "--by", "thread,cpu,step").stacks
    assert stacks.total == recorded.stacks.total
    groups = recorded.sql(
        "SELECT tid, cpu, step, count(*) FROM v_samples WHERE step >= 0 GROUP BY 1, 2, 3")
    assert len(groups) > 20
    for tid, cpu, step, count in groups:
        roots = [f"[tid:{tid}]", f"[cpu:{cpu}]", f"[step:{step}]"]
        assert stacks.where(
            lambda s: [f for f in s.frames if f != "[truncated]"][:3] == roots).total == count


def test_filters_keep_just_the_matching_samples(cprof, recorded):
    tid = recorded.stragglers[0]["tid"]
    [(step,)] = recorded.sql("SELECT step FROM v_samples WHERE step >= 10 ORDER BY step LIMIT 1")
    for options, condition in [
        (("--tid", tid), f"tid = {tid}"),
        (("--cpu", CPUS[0]), f"cpu = {CPUS[0]}"),
        (("--steps", step), f"step = {step}"),
        (("--steps", "10-20", "--tid", tid), f"step BETWEEN 10 AND 20 AND tid = {tid}"),
    ]:
        filtered = cprof.report(recorded.recording, *options)
        [(count,)] = recorded.sql(f"SELECT count(*) FROM v_samples WHERE {condition}")
        assert 0 < filtered.stacks.total == count < recorded.stacks.total
        assert filtered.json["samples"] == recorded.json["samples"]


def test_a_status_line_is_redrawn_only_on_a_terminal(cprof, spinner):
    options = ("-d", 1.5, "-p", spinner().pid)
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stream:
        plain = cprof.spawn(*options)
        cprof.run(*options, stderr=stream, env=os.environ | {"TERM": "xterm"})
        assert re.search(rb"\r[^\n]*samples", shown.read(1 << 16))
    assert not re.search("[\r\033]", plain.finish().stderr)


def test_help_needs_no_root_and_has_the_options_and_examples(cprof):
    text = cprof.run("--help", under=UNPRIVILEGED).stdout
    for word in ("report", "check", "--cgroup", "--no-children", "--order", "--by", "--steps"):
        assert word in text
    assert "sudo cprof-bpf -p" in text


def test_check_passes_as_root_and_tells_others_the_remedy(cprof):
    assert "BTF" in cprof.run("check").stdout
    assert "sudo" in cprof.run("check", under=UNPRIVILEGED).stdout


@pytest.mark.parametrize("name, shown", [
    (b"a;b\n<i>\x1b[2J\xe2\x82", "a;b\ufffd<i>\ufffd[2J\ufffd"), (b"\rx\x9b\x07", "\ufffdx\ufffd")])
def test_an_odd_thread_name_stays_text_in_the_report_and_our_messages(cprof, build, name, shown):
    profile = cprof.record("-F", 999, "--", "sh", "-c", 'exec "$@" >/dev/null', "sh",
                           build("spinner.c"), "--name", os.fsdecode(name), "--ms", 100)
    assert profile.json["threads"][0]["name"].startswith(shown)
    assert shown in profile.text
    [folded_name] = profile.stacks.through("spin").names
    assert folded_name.startswith(shown.replace(";", ":"))
    diff = cprof.run("diff", profile.recording, profile.recording)
    for text in profile.text, profile.process.stderr, diff.stdout:
        assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("symbol, shown", [
    ("stage 2", "stage_2"), ("stage 2.5", "stage_2.5"), ("a;b\x1b[2J", "a:b\ufffd[2J")])
def test_an_odd_symbol_is_one_frame_and_never_a_second_count(cprof, spawn, build, symbol, shown):
    spawn("objcopy", "--redefine-sym", f"spin={symbol}", build("spinner.c"), "odd").finish()
    profile = cprof.record("-F", 999, "--", "./odd", "--ms", 100)
    assert max(profile.stacks, key=lambda stack: stack.count).frames[-2:] == ["main", shown]
    assert profile.text.replace("\n", "").isprintable()
