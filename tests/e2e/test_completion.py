"""The Tab key in real shells."""

import os
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT, environment
from harness.usage import options_of, pmctl_commands
from harness.wait import TIMEOUT

pytestmark = pytest.mark.once

FOLDER = ROOT / "conf/completion"
BASH_LIBRARY = Path("/usr/share/bash-completion/bash_completion")
SHELLS = {
    "bash": (["bash", "--norc", "--noediting", "-i"],
             f". {BASH_LIBRARY}; . {FOLDER}/pmud.bash; . {FOLDER}/pmctl.bash; set -o emacs"),
    "zsh": (["zsh", "-f", "-i"],
            f"fpath+=({FOLDER}); autoload compinit; compinit -u -D; bindkey -e; unsetopt autolist"),
}


class Shell:
    def __init__(self, terminal):
        self.terminal = terminal

    def answer(self, keys):
        os.write(self.terminal, keys.encode())
        seen = b""
        while not (match := re.search(rb"<<([^%\n]*)>>\r", seen)):
            assert select.select([self.terminal], [], [], TIMEOUT)[0], f"no answer to {keys!r}: {seen!r}"
            seen += os.read(self.terminal, 4096)
        return match[1].decode()

    def complete(self, typed):
        """The line after a Tab. A dot is typed next, to show whether the shell took the word as finished."""
        return self.answer(f"{typed}\t.'\x01printf '<<%s>>\\n' '\n").removesuffix(".")


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, tmp_path_factory):
    command, setup = SHELLS[request.param]
    if not shutil.which(command[0]) or not BASH_LIBRARY.exists():
        pytest.skip(f"{command[0]} or bash-completion is not installed")
    home = tmp_path_factory.mktemp("home")
    (home / "some.file").touch()
    ours, theirs = os.openpty()
    with subprocess.Popen(["setsid", "--ctty", *command], stdin=theirs, stdout=theirs, stderr=theirs, cwd=home,
                          env=environment({"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": home, "TERM": "vt100",
                                           "INPUTRC": "/dev/null", "HISTFILE": None})) as process:
        os.close(theirs)
        try:
            Shell(ours).answer(f"{setup}; printf '<<%s>>\\n' ready\n")
            yield Shell(ours)
        finally:
            process.kill()
            os.close(ours)


def test_every_command_and_long_option(shell):
    lines = [f"pmctl {command}" for command in pmctl_commands()]
    for words in (["pmud"], ["pmctl"], *(line.split() for line in lines[:])):
        lines += [" ".join([*words, option]) for option in options_of(*words) if option.startswith("--")]
    # Tab cannot finish `stat`, which may become `status`.
    lines.remove("pmctl stat")
    completed = {line: shell.complete(line) for line in lines}
    assert {line: result for line, result in completed.items() if result not in (f"{line} ", f"{line}=")} == {}


@pytest.mark.parametrize("typed, completed", [
    ("pmctl --socket x hist", "pmctl --socket x history "),
    ("pmctl --socket some", "pmctl --socket some.file "),
    ("pmctl stat --by so", "pmctl stat --by socket "),
    ("pmctl stat --by=so", "pmctl stat --by=socket "),
    ("pmctl stat -n --js", "pmctl stat -n --js"),
    ("pmctl status --cs", "pmctl status --cs"),
    ("pmctl stat -e cycles,dtlb-walks-p", "pmctl stat -e cycles,dtlb-walks-pki"),
    ("pmctl explain dtlb-st", "pmctl explain dtlb-store-walks "),
    ("pmctl pause 1m --js", "pmctl pause 1m --json "),
    ("pmctl list porta", "pmctl list portable "),
    ("pmctl stat --by=cpu -- sha256s", "pmctl stat --by=cpu -- sha256sum "),
    ("pmctl pause 1m -- sha256s", "pmctl pause 1m -- sha256sum "),
    ("pmud -c some", "pmud -c some.file "),
    ("pmud -e cycles,dtlb-st", "pmud -e cycles,dtlb-store-walks"),
    ("pmud -e l3-mpk", "pmud -e l3-mpk"),
])
def test_values(shell, typed, completed):
    assert shell.complete(typed) in (completed, f"{completed} ", f"{completed},")


@pytest.mark.parametrize("command", ["pmctl explain ", "pmud -e cycles,"])
def test_a_vendors_name(shell, pmctl, command):
    names = re.findall(r"^  (\w+_\S+) ", pmctl("list", "vendor", status=None).stdout, re.MULTILINE)
    if not names:
        pytest.skip("no vendor's list is for this CPU")
    name = max(names, key=len).lower()
    assert shell.complete(command + name[:-1]).lower().rstrip(" ,") == command + name
