"""`make test-races` runs these with a program built for ThreadSanitizer, which must stay silent."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import BUILT, wait_for
from test_serve import Server
from test_top import Terminal

RACE_STATUS = 66
STEPS_FOR_THREE_THREADS = 3 * 1024
ROUTES = ("/", "/report.json", "/metrics", "/report.folded")


@pytest.fixture(autouse=True)
def sanitizer_log(folder, monkeypatch):
    monkeypatch.setenv("G_SLICE", "always-malloc")
    monkeypatch.setenv("TSAN_OPTIONS", f"log_path={folder}/race exitcode={RACE_STATUS}")
    yield
    reports = "".join(path.read_text() for path in folder.glob("race.*"))
    if reports:
        pytest.fail(reports, pytrace=False)


def test_the_sanitizer_sees_a_race_and_glibs_locks(spawn, folder):
    spawn(BUILT.parent / "canary", "locked").finish()
    spawn(BUILT.parent / "canary", "unlocked").finish(RACE_STATUS)
    [log] = folder.glob("race.*")
    assert "data race" in log.read_text() and "count_one" in log.read_text()
    log.unlink()


def test_draining_visiting_and_closing_probes_beside_the_recorder(cprof, build):
    job = f"{build('team.c')} --steps 150 --work-us 1000"
    profile = cprof.record("--wall", "-F", 999, "--", "sh", "-c", f"{job}; {job}")
    assert profile.json["steps"]["source"] == "pthread" and profile.stacks.through("[blocked]")


def test_periods_are_written_while_the_next_is_recorded(cprof, team, folder):
    profiler = cprof.spawn("--every", "500ms", "--keep", 3, "--eager", "-o", "%t.cprof",
                           "-o", "%t.html", "-o", "%t.json", "-p", team().pid)
    wait_for(lambda: len(list(folder.glob("*.json"))) >= 3 or profiler.status is not None,
             "three periods")
    profiler.signal(signal.SIGINT)
    profiler.finish()


def ask_at_once(server, rounds):
    with ThreadPoolExecutor(len(ROUTES)) as clients:
        assert all(clients.map(server.get, ROUTES * rounds))
    server.process.signal(signal.SIGTERM)
    server.process.finish()


def test_several_threads_sum_up_the_steps_for_a_report_and_for_many_clients(cprof, team):
    profile = cprof.record("--step", "1ms", "-d", 3.5, "-p", team().pid)
    assert profile.json["steps"]["count"] > STEPS_FOR_THREE_THREADS
    report = cprof.report(profile.recording, "--no-cache", "--jobs", 4)
    assert report.json["steps"] == profile.json["steps"]
    ask_at_once(Server(cprof.spawn("serve", "--listen", 0, "--eager", profile.recording)), 2)


def test_serve_answers_many_clients_while_it_records_and_prunes(cprof, team):
    server = Server(cprof.spawn("serve", "--listen", 0, "--eager", "--window", 1, "-p", team().pid))
    first_steps = set()

    def has_moved():
        first_steps.update(step["first"] for step in server.report()["steps"]["series"][:1])
        return len(first_steps) > 1

    wait_for(has_moved, "the window to move")
    ask_at_once(server, 5)


def test_top_draws_while_it_records_and_trims_a_commands_output(cprof, build, folder, spawn):
    terminal = Terminal(folder, spawn).run(cprof.program, "top", "--window", 1, "--",
                                           build("team.c"), "--steps", 30000)
    terminal.expect("relax")
    terminal.press("Down", "Tab", "q")
    terminal.finish()


def test_more_threads_unwind_a_backlog(cprof, spawn, build):
    job = spawn(build("recursion.c"), 800, 16).expect("ready")
    stacks = cprof.record("-F", 9999, "-d", 1, "-p", job.pid).stacks
    whole = stacks.through("main").through("bottom")  # the rest found the ring full
    assert whole and all(stack.frames.count("descend") == 800 for stack in whole)
