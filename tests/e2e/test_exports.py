"""pprof, speedscope and the trace for Perfetto hold what the recording holds."""

import gzip
import json
import pty
import re
import shutil
import signal
import time
from collections import Counter, defaultdict, namedtuple
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import CPUS, Process, Profile, Stacks, sampling_error
from test_long_jobs import shift_by_a_minute
from test_serve import Server, change

HZ, STEPS = 499, 60
PERIOD_NS = 10**9 // HZ
ODD_NAME = 'a"\\<b>;\u00e9'

Sample = namedtuple("Sample", "count ns frames labels")


class Pprof:
    """What `go tool pprof` makes of a file or a URL."""

    def __init__(self, spawn, folder, *args):
        process = spawn("go", "tool", "pprof", "-raw", *args,
                        under=("env", f"HOME={folder}", "TZ=UTC")).finish()
        self.warnings = process.stderr
        self.head, samples, locations, self.mappings = re.split(
            r"^(?:Samples:|Locations|Mappings)\n", process.stdout, flags=re.M)
        self.columns, samples = samples.split("\n", 1)
        names = {number: re.findall(r"^\s*(.+) \S*:\d+(?::\d+)? s=0", lines, re.M)
                 for number, lines in re.findall(r"(\d+): 0x0 M=\d+ (.*\n(?: {13}.*\n)*)",
                                                 locations)}
        self.samples = [
            Sample(int(count), int(ns), [name for id in ids.split() for name in names[id]][::-1],
                   dict(re.findall(r"(\w+):\[(.*?)(?: id)?\]", labels)))
            for count, ns, ids, labels in re.findall(r"(\d+) +(\d+): (.*)\n((?: {16}\w+:\[.*\n)*)",
                                                     samples)]
        self.total = sum(sample.count for sample in self.samples)

    def by(self, *keys):
        return tally((tuple(map(s.labels.get, keys)), s.count) for s in self.samples)


def tally(pairs):
    counts = Counter()
    for key, count in pairs:
        counts[key] += count
    return counts


@pytest.fixture
def pprof(spawn, folder):
    return lambda *args: Pprof(spawn, folder, *args)


@pytest.fixture(scope="module")
def original(program, build, session_folder):
    stem = session_folder / "exported"
    return Profile(Process(program, "-F", HZ, "-o", f"{stem}.cprof", "-o", f"{stem}.folded", "--",
                           build("team.c", "-g"), "--pin", "--steps", STEPS, "--delay-ms", 300,
                           "--extra-percent", 300), stem).finish()


@pytest.fixture
def copy(original, folder):
    return shutil.copyfile(original.recording, folder / "copy.cprof")


@pytest.fixture
def export(cprof, folder):
    def write(ending, *args):
        cprof.run("report", *args, "-f", "-o", f"out.{ending}")
        return folder / f"out.{ending}"

    return write


@pytest.fixture
def two_hosts(original, folder):
    """The same job again as if on another host, with the same ids and a clock of its own."""
    paths = [shutil.copyfile(original.recording, folder / f"{name}.cprof") for name in "ab"]
    for path in paths:
        change(path, f"""UPDATE run SET id = '{path.stem}', host = '{path.stem}';
                         UPDATE sites SET source = 'mpi'""")
    shift_by_a_minute(paths[1])
    return paths


def test_pprof_has_the_stacks_of_the_folded_output(original, export, pprof):
    read = pprof(export("pb.gz", original.recording))
    assert read.warnings == "" and read.total == original.stacks.total > 200
    assert tally(((s.labels["thread"], *s.frames), s.count) for s in read.samples) == tally(
        ((s.name, *(re.sub(r"_\[[kij]\]$", "", frame) for frame in s.frames or [s.name])), s.count)
        for s in original.stacks)
    assert re.match(r"1: \S+ /\S+/team ", read.mappings)


def test_pprof_has_the_period_time_and_duration_of_the_run(original, export, pprof):
    read = pprof(export("pb.gz", original.recording))
    [(unix_ns, span_ns)] = original.sql("SELECT started_unix_ns, end_ns - start_ns FROM v_run")
    assert read.columns.split() == ["samples/count", "cpu/nanoseconds"]
    assert f"PeriodType: cpu nanoseconds\nPeriod: {PERIOD_NS}\n" in read.head
    assert time.strftime("Time: %F %T", time.gmtime(unix_ns // 10**9)) in read.head
    assert f"Duration: {str(span_ns / (1e9 if span_ns >= 1e9 else 1e6))[:4]}" in read.head
    assert all(sample.ns == sample.count * PERIOD_NS for sample in read.samples)


def test_pprof_labels_match_the_recording_even_when_zero(original, copy, export, pprof):
    read = pprof(export("pb.gz", original.recording))
    assert read.by("pid", "tid", "cpu", "step") == tally(
        (tuple(None if value is None else str(value) for value in row), 1)
        for row in original.sql("SELECT pid, tid, cpu, nullif(step, -1) FROM v_samples"))
    change(copy, "UPDATE samples SET cpu = 0, step = 0")
    path = export("pb.gz", copy)
    assert pprof(path).by("cpu", "step") == {("0", "0"): read.total}
    assert pprof("-tagfocus=cpu=0", path).total == read.total


def test_pprof_counts_wall_time_by_state(cprof, build, export, pprof):
    run = cprof.record("--wall", "--", build("team.c"), "--steps", 20, "--nap-us", 20000)
    read = pprof(export("pb.gz", run.recording))
    assert read.columns.split()[1] == "wall/nanoseconds" and read.total == run.stacks.total
    assert read.by("state")[("blocked",)] == run.stacks.through("[blocked]").total > 0


def test_pprof_goes_to_a_pipe_but_never_to_a_terminal(cprof, original, export, folder):
    with open(folder / "piped", "wb") as file:
        cprof.run("report", original.recording, "--format", "pprof", stdout=file)
    assert gzip.decompress((folder / "piped").read_bytes()) == gzip.decompress(
        export("pb.gz", original.recording).read_bytes())
    screen, terminal = pty.openpty()
    with open(screen, "rb"), open(terminal, "wb") as stream:
        assert "-o FILE.pb.gz" in cprof.refusal("--format", "pprof", "--", "true", status=2,
                                                stdout=stream)


def serve(cprof, *args):
    server = Server(cprof.spawn("serve", "--listen", 0, *args))
    return server, f"http://127.0.0.1:{server.port}/debug/pprof/profile?token={server.token}"


def test_the_route_gives_a_recording_whole(cprof, original, pprof):
    server, url = serve(cprof, original.recording)
    assert pprof(f"{url}&seconds=200").total == original.stacks.total
    assert pprof(f"{url}&steps=10-20").total == Stacks.parse(
        server.get("/report.folded?steps=10-20")).total > 0
    for seconds in ("", "0", "-1", "x", "1.5", "301"):
        assert server.ask(f"/debug/pprof/profile?seconds={seconds}").status == 400
    assert server.ask("/report.folded?seconds=1").status == 400


def test_the_route_gives_just_the_next_seconds_of_a_live_target(cprof, spinner, pprof):
    early, late = spinner("--name", "early"), spinner("--name", "late")
    late.signal(signal.SIGSTOP)
    server, url = serve(cprof, "-F", HZ, "--wall", "--window", "1m",
                        "-p", f"{early.pid},{late.pid}")
    assert pprof(f"{url}&seconds=1").by("thread", "state")[("early", "running")] > 0
    early.end()
    late.signal(signal.SIGCONT)
    read = pprof("-seconds=2", url)
    assert "Duration: 2s" in read.head
    assert set(read.by("thread")) == {("late",)}
    assert read.total == pytest.approx(2 * HZ, abs=sampling_error(2 * HZ))
    assert "--window" in server.ask("/debug/pprof/profile?seconds=61").text


def test_a_waiting_scrape_does_not_keep_the_server_from_ending(cprof, spinner):
    server, _ = serve(cprof, "--window", "5m", "-p", spinner("--burst-ms", 10).pid)
    with ThreadPoolExecutor() as pool:
        pool.submit(server.ask, "/debug/pprof/profile?seconds=300")
        assert server.ask("/debug/pprof/profile?seconds=1", "HEAD").status == 200
        server.process.signal(signal.SIGTERM)
        server.process.finish()


def read_speedscope(path):
    """Checks what its schema and its viewer demand. Returns each profile's stacks in order."""
    file = json.loads(path.read_text())
    frames = file["shared"]["frames"]
    assert file["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    assert 0 <= file["activeProfileIndex"] < len(file["profiles"])
    for frame in frames:
        assert "name" in frame
        assert {(key, type(value)) for key, value in frame.items()} <= {
            ("name", str), ("file", str), ("line", int)}
    for profile in file["profiles"]:
        assert (profile["type"], profile["unit"]) == ("sampled", "nanoseconds")
        assert profile["endValue"] - profile["startValue"] == sum(profile["weights"])
        assert all(0 <= index < len(frames) for stack in profile["samples"] for index in stack)
    return {profile["name"]: [
        (tuple(frames[index]["name"] for index in stack), weight / PERIOD_NS)
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True)]
        for profile in file["profiles"]}


def test_speedscope_has_the_folded_stacks_in_a_profile_for_each_thread(original, export):
    profiles = read_speedscope(export("speedscope.json", original.recording))
    assert tally(pair for stacks in profiles.values() for pair in stacks) == {
        (stack.name, *stack.frames): stack.count for stack in original.stacks}
    assert {name: sum(count for _, count in stacks) for name, stacks in profiles.items()} == dict(
        original.sql("SELECT name || ' ' || tid, count(*) FROM v_samples GROUP BY tid"))


def test_speedscope_keeps_the_order_of_time(original, export):
    [stacks] = read_speedscope(export("speedscope.json", original.recording, "--tid",
                                      original.process.value("worker 1"))).values()
    phases = "".join("r" * ("relax" in s) + "e" * ("extra_work" in s) for s, _ in stacks)
    assert phases.count("re") > STEPS / 2


class Trace:
    """Reading one checks that every track has a name, and that its slices nest."""

    def __init__(self, path):
        self.events = json.loads(path.read_text())["traceEvents"]
        names = [e for e in self.events if e["ph"] == "M"]
        self.names = {(e["pid"], e["tid"]): e["args"]["name"] for e in names}
        assert len(self.names) == len(names)
        tracks = defaultdict(list)
        for event in self.events:
            assert (event["pid"], 0) in self.names and event.get("ts", 0) >= 0
            if event["ph"] == "X":
                tracks[event["pid"], event["tid"]].append(event)
        for track, slices in tracks.items():
            assert track in self.names
            open_ends = []
            for event in sorted(slices, key=lambda e: (e["ts"], -e["dur"])):
                open_ends = [end for end in open_ends if end > event["ts"]]
                assert event["ts"] <= end_of(event) <= min(open_ends, default=end_of(event))
                open_ends.append(end_of(event))

    def of(self, category):
        return [event for event in self.events if event.get("cat") == category]

    def steps_of(self, category):
        return {event["args"]["step"] for event in self.of(category)}


def end_of(event):
    return event["ts"] + event["dur"]


def test_a_trace_has_each_step_and_arrival_when_it_happened(original, export):
    trace = Trace(export("trace.json", original.recording))
    since = "- (SELECT start_ns FROM v_run)) / 1000"
    steps = original.sql(f"SELECT step, (start_ns {since}, (end_ns {since} FROM v_steps")
    arrivals = set(original.sql(f"SELECT step, tid, (arrive_ns {since} FROM v_arrivals"))
    assert [(e["args"]["step"], e["ts"], end_of(e)) for e in trace.of("step")] == steps
    assert {(e["args"]["step"], e["tid"], e["ts"]) for e in trace.of("arrival")} == arrivals
    assert {(e["args"]["step"], e["tid"], end_of(e)) for e in trace.of("work")} == arrivals
    assert {(e["args"]["step"], e["tid"], e["ts"]) for e in trace.of("wait")} <= arrivals
    assert {end_of(e) for e in trace.of("wait")} <= {end for _, _, end in steps}
    last = Counter(e["tid"] for e in trace.of("work") if e["name"] == "work (last)")
    waited = tally((e["tid"], e["dur"]) for e in trace.of("wait"))
    assert last[original.process.value("worker 1")] > STEPS / 2
    assert waited.most_common(1)[0][0] == original.process.value("worker 0")


def test_a_trace_has_the_fragments_and_filters_them(cprof, build, export):
    run = cprof.record("--", build("fragments.c"), 30, "clean")
    fragments = Trace(export("trace.json", run.recording)).of("fragment")
    rows = run.sql("SELECT name || ':' || stage || ':' || microbatch, (end_ns - begin_ns) / 1e3"
                   " FROM v_fragments ORDER BY begin_ns")
    fragments.sort(key=lambda event: event["ts"])
    assert [e["name"] for e in fragments] == [name for name, _ in rows] != []
    assert [e["dur"] for e in fragments] == pytest.approx([us for _, us in rows], abs=1)
    some = Trace(export("trace.json", run.recording, "--steps", "3-4"))
    assert some.steps_of("fragment") == some.steps_of("step") == {3, 4}


@pytest.mark.parametrize("how", ["markers", "barrier", "alone"])
def test_a_trace_has_a_counter_for_each_reader_of_a_gauge(cprof, build, export, how):
    run = cprof.record("--", build("gauges.c"), 30, how, "starved")
    tid = run.process.value("worker 1")
    readings = Trace(export("trace.json", run.recording)).of("gauge")
    assert len(readings) == 60 and len({e["name"] for e in readings}) == 2
    own = Trace(export("trace.json", run.recording, "--tid", tid)).of("gauge")
    assert all(re.fullmatch(rf"prefetched_bytes train \(.+ {tid}\)", e["name"]) for e in own)
    assert [(e["args"]["value"],) for e in own] == run.sql(
        "SELECT value FROM v_gauges WHERE tid = ? ORDER BY time_ns", tid)
    assert not Trace(export("trace.json", run.recording, "--cpu", CPUS[-1] + 1)).of("gauge")


def test_a_trace_honours_the_filters(original, copy, export):
    tid = original.process.value("worker 1")
    for option in (("--tid", tid), ("--cpu", CPUS[1])):
        trace = Trace(export("trace.json", copy, "--steps", "10-12", *option))
        assert trace.steps_of("step") == trace.steps_of("work") == {10, 11, 12}
        assert {e["tid"] for e in trace.of("work") + trace.of("wait")} == {tid}
    change(copy, "UPDATE steps SET end_ns = start_ns + iif(number = 7, 9000000, 1000000)")
    slow = Trace(export("trace.json", copy, "--steps", "slow"))
    assert [e["name"] for e in slow.of("step")] == ["slow step 7"]


@pytest.mark.parametrize("damage", [
    "UPDATE steps SET end_ns = end_ns + 30000000, serial_ns = 1000000",
    "UPDATE steps SET start_ns = start_ns - id * id * 7919 % 101 * 99999999, serial_ns = 1 << 62",
    "UPDATE steps SET shares = (SELECT json_group_array(json_set(value, '$[2]',"
    " (steps.id * 7919 % 101 - 50) * 1000000)) FROM json_each(shares))",
    "UPDATE threads SET tid = 7",
])
def test_slices_nest_even_where_steps_and_arrivals_overlap(original, copy, export, damage):
    change(copy, damage)
    trace = Trace(export("trace.json", copy))
    assert [(len(trace.of("step")), len(trace.of("work")))] == original.sql(
        "SELECT count(DISTINCT step), count(*) FROM v_arrivals")


def test_barriers_inside_named_steps_get_tracks_of_their_own(copy, export):
    change(copy, """
        INSERT INTO sites VALUES (99, 'markers', 'cprof_step', 0, 1, 1, 0);
        INSERT INTO steps SELECT 1000 + number / 10, number / 10, 99, min(start_ns), max(end_ns),
        0, NULL FROM steps GROUP BY number / 10""")
    trace = Trace(export("trace.json", copy, "--steps", 2))
    [outer] = [e for e in trace.of("step") if "step" in e["args"]]
    inner = [e for e in trace.of("step") if e["tid"] != outer["tid"]]
    assert [e["args"]["barrier"] for e in inner] == list(range(20, 30))


def test_hosts_stay_apart_and_share_the_clock_of_a_trace(original, two_hosts, export, pprof):
    total = original.stacks.total
    assert pprof(export("pb.gz", *two_hosts)).by("host") == {("a",): total, ("b",): total}
    profiles = read_speedscope(export("speedscope.json", *two_hosts))
    assert tally((name[-4:], count) for name, stacks in profiles.items()
                 for _, count in stacks) == {"on a": total, "on b": total}
    trace = Trace(export("trace.json", *two_hosts))
    a, b = ([(e["args"], e["ts"], e["dur"]) for e in trace.of("work")
             if trace.names[e["pid"], 0].endswith(f" on {host}")] for host in "ab")
    assert a == b != []


def test_an_empty_profile_is_valid_in_each_format(copy, export, pprof):
    change(copy, "DELETE FROM samples; DELETE FROM steps; UPDATE run SET step_option = 'none'")
    read = pprof(export("pb.gz", copy))
    assert read.samples == [] and f"Period: {PERIOD_NS}" in read.head
    assert read_speedscope(export("speedscope.json", copy)) == {"no samples": []}
    assert Trace(export("trace.json", copy)).events == []


def test_odd_names_stay_text_in_each_format(copy, export, pprof):
    name = f"'{ODD_NAME}' || char(10) || CAST(x'ff' AS TEXT)"
    change(copy, f"UPDATE threads SET name = {name}; UPDATE frames SET name = {name}")
    clean = ODD_NAME + "\ufffd\ufffd"
    read = pprof(export("pb.gz", copy))
    assert set(read.by("thread")) == {(clean,)} == {(s.frames[-1],) for s in read.samples}
    assert all(title.startswith(clean) and stacks[0][0][0] == clean
               for title, stacks in read_speedscope(export("speedscope.json", copy)).items())
    assert clean in Trace(export("trace.json", copy)).names.values()
