"""Rewrites the commands, options, keys and formats of the manual page from the program's help.

Usage: manual.py PROGRAM PAGE
"""

import re
import subprocess
import sys
from pathlib import Path
from statistics import mode

COMMAND = re.compile(r"  cprof-bpf (\[?(\w+).*?)  +(.*)")
OPTION = re.compile(r" +(?:(-\w), )?(--\S+)(?: (\S+))? +(.*)")
MADE_PART = re.compile(r'^(\.\\" BEGIN (\w+).*?\n).*?^(?=\.\\" END)', re.M | re.S)


def help_sections(program, *command):
    """The lines of the help, by their heading."""
    text = subprocess.run([program, *command, "--help"], check=True, text=True,
                          stdout=subprocess.PIPE).stdout
    paragraphs = [paragraph.splitlines() for paragraph in text.split("\n\n")]
    return {heading.rstrip(":"): lines for heading, *lines in paragraphs}


def escaped(text):
    return text.replace("\\", r"\e").replace("-", r"\-")


def entry(term, text):
    return f".TP\n{term}\n\\&{escaped(text)}\n"


def bold(text):
    return rf"\fB{escaped(text)}\fR"


def named(takers, commands):
    return "every command" if len(takers) == len(commands) else ", ".join(takers)


def options(program, commands):
    sections = {}
    for command in commands:
        for heading, lines in help_sections(program, command).items():
            for option in filter(None, map(OPTION.fullmatch, lines)):
                sections.setdefault(heading, {}).setdefault(option.groups(), []).append(command)
    text = ""
    for heading in sorted(sections, key=lambda heading: heading == "Other"):
        usual = mode(map(tuple, sections[heading].values()))
        text += f".SS {heading} ({named(usual, commands)})\n"
        for (letter, name, value, meaning), takers in sections[heading].items():
            term = ", ".join(map(bold, filter(None, (letter, name))))
            text += entry(term + (rf" \fI{escaped(value)}\fR" if value else ""), meaning)
            if tuple(takers) != usual:
                text += f".br\nFor: {named(takers, commands)}\n"
    return text


def main(program, page):
    sections = help_sections(program)
    commands = [COMMAND.fullmatch(line).groups() for line in sections["Usage"]]
    [formats] = [lines for heading, lines in sections.items() if heading.startswith("Formats")]
    parts = {
        "commands": "".join(entry(f"{bold('cprof-bpf')} {escaped(usage)}", summary)
                            for usage, _, summary in commands),
        "options": options(program, [name for _, name, _ in commands]),
        "keys": "".join(entry(bold(key), effect) for key, effect in (
            re.split("  +", line.strip()) for line in help_sections(program, "top")["Keys"])),
        "formats": "".join(entry(bold(name), ending).replace(".TP", ".TP 14", 1)
                           for name, ending in map(str.split, formats)),
    }
    page.write_text(MADE_PART.sub(lambda part: part[1] + parts[part[2]], page.read_text()))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
