"""Ordinary Python work, in the interpreter and its C modules. Prints a line after each unit."""

import json
import re
import zlib

RECORDS = [{"id": i, "name": f"item {i}", "tags": ["a", "b"] * (i % 5)} for i in range(400)]


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def serialise():
    text = json.dumps(sorted(RECORDS, key=lambda record: record["name"]))
    zlib.compress(text.encode())
    return len(json.loads(text)) + len(re.findall(r"\w+ \d+", text))


while True:
    for _ in range(20):
        fibonacci(19)
        serialise()
    print(flush=True)
