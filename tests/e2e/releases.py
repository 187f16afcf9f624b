"""What a release gives for the files in recordings/, in a form that can be kept and compared."""

import contextlib
import json
import re
import sqlite3
import urllib.request

KINDS = {name: (f"{name}.cprof",) for name in (
    "steps", "windows", "wall", "python", "pipeline", "gauges", "killed")}
KINDS["hosts"] = ("node0.cprof", "node1.cprof")

STACK_OPTIONS = ("", "--by thread,cpu,step,fragment", "--cpu 1 --steps 5-20")
COMMANDS = ("record", "report", "diff", "top", "serve", "schedule", "check")
ROUTES = ("/", "/metrics", "/debug/pprof/profile", *(f"/report.{ending}" for ending in (
    "txt", "folded", "svg", "pb.gz", "speedscope.json", "trace.json", "json", "html")))


def views_of(path):
    """For each view, its columns in order, each with its values."""
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        views = {}
        for name, in database.execute("SELECT name FROM sqlite_schema WHERE type = 'view'"):
            rows = database.execute(f"SELECT * FROM {name}")
            views[name] = {"columns": [column[0] for column in rows.description],
                           "rows": sorted(map(list, rows), key=repr)}
        return views


def report_of(cprof, *names, **how):
    def output(*options):
        return cprof.run("report", *names, "--no-cache", *options, **how).stdout

    return {"json": json.loads(output("--format", "json")),
            "folded": {options: output("-f", *options.split()) for options in STACK_OPTIONS}}


@contextlib.contextmanager
def serving(cprof, *names, **how):
    """A function that gets a route's body from `serve`."""
    server = cprof.spawn("serve", "--listen", 0, "--no-cache", *names, **how)
    [(address, token)] = re.findall(r"(http://127\.0\.0\.1:\d+)/\?token=(\S+)",
                                    server.expect("cprof-bpf: serving").stderr)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(route):
        with opener.open(f"{address}{route}?token={token}") as reply:
            return reply.read()

    try:
        yield get
    finally:
        server.end()


def fields_of(value, path=""):
    """The paths to all its fields, such as `.threads[].tid`."""
    if isinstance(value, list):
        return set().union(*(fields_of(item, f"{path}[]") for item in value))
    if isinstance(value, dict):
        return {path}.union(*(fields_of(item, f"{path}.{key}") for key, item in value.items()))
    return {path}


def offers_of(cprof):
    """All that a script can rely on besides a report: flags, routes, metrics and other JSON."""
    offers = {f"flags of {command}": sorted(set(re.findall(
        r"(?:^ +|, )(--?[A-Za-z][\w-]*)", cprof.run(command, "--help").stdout, re.M)))
        for command in COMMANDS}
    for name, call in {"diff": "diff steps.cprof wall.cprof", "schedule": "schedule pipeline.cprof",
                       "a policy": "schedule pipeline.cprof --policy 1f1b"}.items():
        output = cprof.run(*call.split(), "--format", "json").stdout
        offers[f"fields of {name}"] = sorted(fields_of(json.loads(output)))
    with serving(cprof, "steps.cprof") as get:
        offers["routes"] = [route for route in ROUTES if get(route)]
        offers["metrics"] = re.findall(r"^# TYPE (.+)$", get("/metrics").decode(), re.M)
    return offers
