"""A program on a real terminal, in a tmux server of its own."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from .build import program
from .process import check_no_crash, environment, state_and_group
from .wait import TIMEOUT, wait_for

# The shell outlives the program, so that the terminal can be looked at afterwards. Ctrl-C is not for the shell.
SCRIPT = """trap : INT; ulimit -c 0; cd {directory}; stty -g >modes-before; echo earlier output
sh -c 'echo $$ >pid; exec "$@" 2>errors' - {command}
echo $? >status; stty -g >modes-after; echo the shell again; exec cat"""
NO_ANSWER = "Trying again: "


class Terminal:
    def __init__(self, *command, size=(80, 24), env=None):
        if not shutil.which("tmux"):
            pytest.skip("tmux is not installed")
        self.directory = Path(tempfile.mkdtemp(prefix="pmud-tmux-"))
        variables = {"TERM": "tmux-256color", "LC_ALL": "C.UTF-8", "TZ": "UTC", "NO_COLOR": "", **(env or {})}
        words = ["env", "-u", "LINES", "-u", "COLUMNS", *(f"{name}={value}" for name, value in variables.items()),
                 *map(str, command)]
        script = SCRIPT.format(directory=shlex.quote(str(self.directory)), command=shlex.join(words))
        self.tmux("set", "-g", "status", "off", ";", "new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c",
                  script)

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", self.directory / "socket", *arguments]
        return subprocess.run(list(map(str, command)), env=environment({"TMUX": None, "LC_ALL": "C.UTF-8"}), check=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, encoding="utf-8",
                              timeout=TIMEOUT).stdout

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.tmux("kill-server")
            check_no_crash("pmctl", None, self.errors)
        finally:
            shutil.rmtree(self.directory, ignore_errors=True)

    def _file(self, name):
        path = self.directory / name
        return path.read_text(errors="backslashreplace") if path.exists() else ""

    @property
    def errors(self):
        return self._file("errors")

    @property
    def pid(self):
        return int(wait_for(lambda: self._file("pid")))

    def text(self, styled=False):
        """The screen. With `styled`, colours and attributes are in it as escape sequences."""
        return self.tmux("capture-pane", "-p", *(["-e"] if styled else []))

    def state(self, variable):
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def press(self, *keys):
        """Keys by tmux's names, such as Left, Enter, Escape or q."""
        self.tmux("send-keys", "--", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def _is_whole(self, screen):
        """A frame comes in many writes. Once the program sleeps it has made them all, and tmux would show the rest."""
        state, _ = state_and_group(self.pid)
        return state not in ("R", "D") and self.text() == screen

    def expect(self, *patterns, absent=()):
        """Waits for a whole screen that has all these regular expressions and none of `absent`, and returns it.

        A screen that top drew while it still waited for the daemon counts only if NO_ANSWER is among the patterns."""
        def matches():
            screen = self.text()
            found = {pattern for pattern in (*patterns, *absent, NO_ANSWER) if re.search(pattern, screen, re.M)}
            if found == set(patterns) and self._is_whole(screen):
                return screen
            assert "the shell again" not in screen, f"it has ended, with no {patterns}:\n{screen}{self.errors}"
            return None
        return wait_for(matches, lambda: f"{patterns} and none of {absent} on:\n{self.text()}")

    def wait(self):
        """Waits for the program's end, checks that the terminal is as it was found, and returns the exit status."""
        self.expect("the shell again", "earlier output")
        assert self._file("modes-after") == self._file("modes-before")
        modes = {name: self.state(name) for name in ("alternate_on", "cursor_flag", "keypad_cursor_flag")}
        assert modes == {"alternate_on": "0", "cursor_flag": "1", "keypad_cursor_flag": "0"}
        return int(self._file("status"))


def open_top(daemon, *arguments, **options):
    return Terminal(program("pmctl"), "--socket", daemon.socket, "top", *arguments, **options)
