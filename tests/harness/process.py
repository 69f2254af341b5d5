"""Runs our programs so that a crash or a sanitizer's report cannot pass unseen."""

import os
import re
import signal
import subprocess
from pathlib import Path

from .wait import TIMEOUT

SANITIZER_STATUS = 99
SANITIZER_REPORT = re.compile(r"(Address|Leak|UndefinedBehavior)Sanitizer|: runtime error: ")
CRASH_SIGNALS = {signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV, signal.SIGSYS}

# These would aim a program under test at the developer's own daemon or service manager.
INHERITED_BY_MISTAKE = ("PMUD_SOCKET", "NOTIFY_SOCKET", "JOURNAL_STREAM", "WATCHDOG_USEC", "CREDENTIALS_DIRECTORY")


def environment(extra=None):
    """The environment for one of our programs. A value of None in `extra` removes the variable."""
    variables = {name: value for name, value in os.environ.items() if name not in INHERITED_BY_MISTAKE}
    for name, options in (("ASAN_OPTIONS", ""), ("UBSAN_OPTIONS", "halt_on_error=1:print_stacktrace=1:")):
        variables[name] = f"{options}exitcode={SANITIZER_STATUS}:{variables.get(name, '')}"
    variables.update(extra or {})
    return {name: str(value) for name, value in variables.items() if value is not None}


def state_and_group(pid):
    """A process's state letter and process group, or two Nones once it is gone."""
    try:
        state, _, group = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:3]
    except OSError:
        return None, None
    return state, int(group)


def check_no_crash(name, status, log):
    assert status is None or -status not in CRASH_SIGNALS, f"{name} died of {signal.Signals(-status).name}:\n{log}"
    assert not SANITIZER_REPORT.search(log), f"a sanitizer reported on {name}:\n{log}"


def run(*command, status=0, env=None, timeout=TIMEOUT, **options):
    """Runs a command to its end, and gives its output as text. `status` is the exit status expected; None is any."""
    command = [str(word) for word in command]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="backslashreplace",
                            env=environment(env), timeout=timeout, **options)
    check_no_crash(command[0], result.returncode, result.stderr)
    assert status in (None, result.returncode), \
        f"{' '.join(command)} exited with {result.returncode}, not {status}:\n{result.stdout}{result.stderr}"
    return result
