"""What the programs say of their own command lines."""

import re

from .build import program
from .process import run


def help_of(name, *command):
    return run(program(name), *command, "--help").stdout


def options_of(name, *command):
    """Short and long ones, with their dashes."""
    rows = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", help_of(name, *command), re.MULTILINE)
    assert rows, f"the help of {name} {command} lists no options"
    return {option for row in rows for option in row if option}


def pmctl_commands():
    commands = re.findall(r"^  ([a-z][a-z-]*) ", help_of("pmctl"), re.MULTILINE)
    assert "reload" in commands
    return commands
