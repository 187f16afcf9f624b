"""Once it has started, each process holds only what docs/privilege.md explains."""

import contextlib
import re
import signal
from pathlib import Path

import pytest

from harness import NOBODY, ROOT, SUDO_BY_NOBODY, wait_for
from killing import session_of

NUMBERS = {name: int(number) for name, number in re.findall(
    r"#define (CAP_\w+)\s+(\d+)$", Path("/usr/include/linux/capability.h").read_text(), re.M)}


def statuses(pid):
    found = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            found.append(dict(line.split(":\t", 1) for line
                              in (task / "status").read_text().splitlines() if ":\t" in line))
    assert found
    return found


def held(status):
    bits = 0
    for kind in ("CapEff", "CapPrm", "CapAmb", "CapBnd"):
        bits |= int(status[kind], 16)
    return {name for name, number in NUMBERS.items() if bits >> number & 1}


def explained():
    rows = [line.split("|")[1] for line in (ROOT / "docs/privilege.md").read_text().splitlines()
            if line.startswith("| `CAP_")]
    return set(re.findall(r"CAP_\w+", " ".join(rows)))


def assert_has_nothing(pid, uid):
    for status in statuses(pid):
        assert (held(status), set(status["Uid"].split())) == (set(), {str(uid)})


@pytest.mark.parametrize("under, uid", [((), 0), (SUDO_BY_NOBODY, NOBODY)], ids=["root", "sudo"])
@pytest.mark.parametrize("verb, said", [(("record", "--every", "500ms"), "sampling"),
                                        (("serve", "--listen", "127.0.0.1:0"), "serving")])
def test_only_the_recorder_has_capabilities_and_only_those_explained(
        cprof, team, under, uid, verb, said):
    run = cprof.spawn(*verb, "-p", team().pid, under=under).expect(f"cprof-bpf: {said}")
    wait_for(lambda: said == "serving" or run.stdout, "the first period")
    [reporter] = session_of(run.pid) - {run.pid}
    assert Path(f"/proc/{reporter}/comm").read_text() == "cprof-report\n"
    assert_has_nothing(reporter, uid)
    for status in statuses(run.pid):
        assert {"CAP_BPF"} <= held(status) <= explained() and status["NoNewPrivs"] == "1"


def test_without_probes_the_recorder_gives_up_sys_admin_too(cprof, spinner):
    run = cprof.spawn("--step", "none", "-p", spinner().pid).expect("cprof-bpf: sampling")
    assert "CAP_SYS_ADMIN" not in held(statuses(run.pid)[0])


def test_a_recording_is_served_with_no_privilege(cprof, spinner):
    recording = cprof.record("-d", 0.2, "-p", spinner().pid).recording
    run = cprof.spawn("serve", recording, "--listen", "127.0.0.1:0", under=SUDO_BY_NOBODY)
    assert_has_nothing(run.expect("cprof-bpf: serving").pid, NOBODY)


def test_under_sudo_a_folder_that_only_root_may_write_still_takes_outputs(cprof, folder):
    (folder / "roots").mkdir(0o700)
    cprof.run("-o", "roots/a.json", "-o", "roots/a.cprof", "--", "true", under=SUDO_BY_NOBODY)
    again = cprof.run("report", "roots/a.cprof", "-o", "roots/b.json", under=SUDO_BY_NOBODY)
    assert "keep the right to files" in again.stderr
    assert {(folder / f"roots/{name}.json").stat().st_uid for name in "ab"} == {NOBODY}


def test_outputs_go_to_the_folder_that_was_there_at_the_start(cprof, spinner, folder):
    for name in ("out", "secret"):
        (folder / name).mkdir()
    run = cprof.spawn("-o", "out/run.json", "-p", spinner().pid).expect("cprof-bpf: sampling")
    (folder / "out").rename(folder / "moved")
    (folder / "out").symlink_to("secret")
    run.signal(signal.SIGINT)
    run.finish()
    assert (folder / "moved/run.json").exists() and not list((folder / "secret").iterdir())


def test_recordings_follow_the_umask(cprof):
    assert cprof.record("--", "true", umask=0o077).recording.stat().st_mode & 0o777 == 0o600


def test_the_capabilities_of_the_systemd_unit_are_enough(cprof, spinner):
    unit = (ROOT / "packaging/cprof-bpf.service.in").read_text()
    granted = re.search("AmbientCapabilities=(.*)", unit)[1].lower().replace("cap_", "+").split()
    under = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
             "--inh-caps", ",".join(granted), "--ambient-caps", ",".join(granted))
    profile = cprof.record("--step", "100ms", "-d", 0.5, "-p", spinner().pid, under=under)
    assert profile.stacks.share("main") > 0.9 and not profile.caveat("unprivileged")
    assert "UMask=0077" in unit
