"""`top` in a real terminal: what it shows, and that it always gives the terminal back."""

import os
import re
import shlex
import signal
import subprocess

import pytest
from harness import CPUS, TIMEOUT_S, wait_for

# The shell outlives Ctrl-C, and then tells how the program ended and how it left the terminal.
SCRIPT = """trap : INT QUIT; ulimit -c 0; before=$(stty -g)
sh -c 'echo $$ > top.pid; exec "$@"' sh "$@"; status=$?
[ "$(stty -g)" = "$before" ] && modes=kept || modes=changed
echo "status $status, modes $modes"; exec cat"""
COLOUR = re.compile(r"\x1b\[(\d+;)*3[0-7]m")


class Terminal:
    """A tmux server of the test's own, with one pane."""

    def __init__(self, folder, spawn):
        self.folder = folder
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", folder / "tmux"]
        spawn(*self._tmux, "-D")
        wait_for((folder / "tmux").exists, "tmux")

    def tmux(self, *args):
        return subprocess.run([*self._tmux, *map(str, args)], check=True, timeout=TIMEOUT_S,
                              stdout=subprocess.PIPE, encoding="utf-8").stdout

    def run(self, *command):
        self.tmux("new-session", "-d", "-x", 100, "-y", 30, "-c", self.folder,
                  shlex.join(map(str, ["exec", "sh", "-c", SCRIPT, "sh", *command])))
        return self

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def expect(self, pattern):
        """Returns the first screen that matches."""
        screen = ""

        def shown():
            nonlocal screen
            screen = self.screen()
            found = re.search(pattern, screen, re.M)
            assert found or not re.search(r"^status \d+, modes", screen, re.M), screen
            return found

        try:
            wait_for(shown, repr(pattern))
        except AssertionError:
            print(screen)
            raise
        return screen

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    @property
    def pid(self):
        return int((self.folder / "top.pid").read_text())

    def finish(self, status=0):
        """Checks that the terminal is as it was, and returns all that is left on it."""
        self.expect(r"status \d+, modes")
        screen = self.screen("-J", "-S", "-")
        assert re.search(f"status {status}, modes kept", screen), screen
        flags = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
        assert self.tmux("display-message", "-p", flags) == "0 1 0\n"
        return screen


@pytest.fixture
def top(program, folder, spawn):
    terminal = Terminal(folder, spawn)
    yield lambda *args, env=(): terminal.run(
        "env", "-u", "NO_COLOR", "LC_ALL=C.UTF-8", *env, program, "top", *args)
    terminal.tmux("kill-server")


def test_a_straggler_is_named_and_marked_once_it_appears(top, team, spinner):
    terminal = top("--window", 2, "-p", team().pid)
    terminal.expect(r"^Step time  median .*\(pthread\)")
    spinner("--cpu", CPUS[1], "--name", "backup")
    terminal.expect(rf"backup[\s\S]*! +{CPUS[1]} ▇+▒*·* +\d+% \+\d")
    assert COLOUR.search(terminal.screen("-e"))
    terminal.press("Space")
    terminal.expect("PAUSED")
    terminal.press("q")
    assert "Hottest" not in terminal.finish()


def test_keys_choose_whose_functions_are_shown(top, team):
    job = team("--extra-percent", 100)
    terminal = top("-p", job.pid)
    terminal.expect(rf"! +{CPUS[1]} ▇")
    terminal.press("Tab")
    terminal.expect(rf"functions of {job.value('worker 1')} [\s\S]*extra_work")
    terminal.press("Tab", *["Left"] * (CPUS[1] - CPUS[0]))
    screen = terminal.expect(rf"functions on CPU {CPUS[0]} [\s\S]*relax")
    assert "extra_work" not in screen.split("Hottest")[1]
    terminal.press("Escape")
    terminal.expect(r"functions  \d+ samples[\s\S]*extra_work")


def test_a_pipeline_shows_its_stages(top, build):
    order = "f0 f1 b0 b1"
    terminal = top("--", build("pipeline.c"), 100_000, 500_000, order, order, "watched")
    terminal.expect(r"^Pipeline .* 2 of 2 microbatches .* stage 0 [\d.]+%, stage 1 [\d.]+%")


def test_the_view_follows_a_resize_down_to_one_line_and_back(top, spinner):
    terminal = top("-p", spinner().pid)
    terminal.expect("Hottest")
    for width, height in (40, 8), (4, 1), (150, 50):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.expect(rf"\A(.*\n){{{height - 1}}}q quit" if height > 1 else r"\A...…\n\Z")


def test_no_color_and_a_plain_locale_get_plain_text(top, spinner):
    terminal = top("-p", spinner().pid, env=("NO_COLOR=1", "LC_ALL=C"))
    assert terminal.expect(r"\d \*+~*\.* +\d+%").isascii()
    assert not COLOUR.search(terminal.screen("-e"))


@pytest.mark.parametrize("ending", ["Ctrl-C", "SIGTERM", "the target ends"])
def test_the_terminal_is_restored_and_the_verdict_stays(top, spinner, ending):
    target = spinner()
    terminal = top("-p", target.pid)
    terminal.expect("Hottest")
    {"Ctrl-C": lambda: terminal.press("C-c"),
     "SIGTERM": lambda: os.kill(terminal.pid, signal.SIGTERM),
     "the target ends": target.end}[ending]()
    assert re.match(r"(\^C)?[A-Z].{20,}\n(No barrier was seen.*\n)?status", terminal.finish())


@pytest.mark.parametrize("number", [signal.SIGQUIT, signal.SIGABRT], ids=["Ctrl-\\", "a crash"])
def test_a_fatal_signal_restores_the_terminal_and_leaves_no_recording(top, spinner, folder, number):
    (folder / "tmp").mkdir()
    terminal = top("-p", spinner().pid, env=(f"TMPDIR={folder}/tmp",))
    terminal.expect("Hottest")
    if number == signal.SIGQUIT:
        terminal.press("C-\\")
    else:
        os.kill(terminal.pid, number)
    terminal.finish(status=128 + number)
    assert list((folder / "tmp").iterdir()) == []


def test_a_second_signal_restores_the_terminal_and_loses_no_output(top, folder):
    terminal = top("--", "sh", "-c", "trap 'sleep 0.1; touch told' TERM; echo stubborn; "
                   "while sleep 0.1; do :; done")
    terminal.expect("output: stubborn")
    # With the terminal's output stopped, the first signal cannot get as far as restoring it.
    terminal.press("C-s")
    os.kill(terminal.pid, signal.SIGTERM)
    wait_for((folder / "told").exists, "the first signal")
    os.kill(terminal.pid, signal.SIGTERM)
    terminal.press("C-q")
    assert "stubborn" in terminal.finish(status=128 + signal.SIGTERM)


def test_output_is_trimmed_while_a_command_is_slow_to_end(top, folder):
    terminal = top("--", "sh", "-c", "trap 'head -c 20M /dev/zero; touch told' TERM; "
                   "echo $$ > sh.pid; echo stubborn; until [ -e done ]; do sleep 0.1; done; "
                   "truncate -s 0 /dev/stdout", env=(f"TMPDIR={folder}",))
    terminal.expect("output: stubborn")
    spool = f"/proc/{int((folder / 'sh.pid').read_text())}/fd/1"
    assert os.readlink(spool).startswith(str(folder))
    terminal.press("q")
    wait_for((folder / "told").exists, "the output")
    wait_for(lambda: os.stat(spool).st_blocks * 512 < 5e6, "the output to be trimmed")
    (folder / "done").touch()
    terminal.finish()


def test_a_command_gets_neither_the_keys_nor_the_screen(top, folder):
    terminal = top("--", "sh", "-c", "cat; echo first; echo second >&2; "
                   "until [ -e done ]; do sleep 0.1; done; exit 7")
    screen = terminal.expect("Hottest[\\s\\S]*^output: second")
    assert not re.search("^first", screen, re.M)
    (folder / "done").touch()
    assert "first\nsecond\n" in terminal.finish(status=7)


@pytest.mark.parametrize("script", ["exit 3", "until [ -e done ]; do sleep 0.1; done; exit 3"],
                         ids=["at once", "while watched"])
def test_a_command_that_fails_leaves_that_caveat_under_the_verdict(top, folder, script):
    terminal = top("--", "sh", "-c", script)
    if "done" in script:
        terminal.expect("Hottest")
        (folder / "done").touch()
    assert re.match(r"[A-Z].+\nThe command exited with status 3,", terminal.finish(status=3))


def test_a_warning_gets_a_line_of_its_own_and_is_printed_at_the_end(top, build, spawn, folder):
    ours, other = build("spinner.c", "-g"), build("spinner.c", "-g", "-O1")
    spawn("objcopy", "--only-keep-debug", ours, "app.debug").finish()
    spawn("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", ours, "app").finish()
    spawn("objcopy", "--only-keep-debug", other, "app.debug").finish()
    terminal = top("--", folder / "app")
    terminal.expect(r"\Acprof-bpf top[\s\S]*^warning: .*app.debug.*\nq quit")
    terminal.press("q")
    assert re.search("^cprof-bpf: warning: .* is from another build", terminal.finish(), re.M)


def test_a_failure_to_start_is_one_line_on_an_untouched_terminal(top):
    assert top("--", "./absent").finish(status=127).startswith("cprof-bpf: cannot run ./absent")


def test_a_terminal_that_cannot_draw_is_refused_before_the_command_runs(top, folder):
    assert "set TERM" in top("--", "touch", "ran", env=("TERM=dumb",)).finish(status=125)
    assert not (folder / "ran").exists()


def test_without_a_terminal_or_with_a_recording_it_refuses_with_the_remedy(cprof):
    assert "record --every" in cprof.refusal("top", "-p", os.getpid(), status=1)
    assert "use report" in cprof.refusal("top", "run.cprof", status=2)
