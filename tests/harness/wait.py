"""Tests wait for conditions, never for a length of time."""

import time

# Only a failing test waits this long.
TIMEOUT = 60


def wait_for(condition, what=None, timeout=TIMEOUT):
    """Calls `condition` until its result is true, and returns that. `what` is text, or a function that gives it."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (result := condition()):
        if time.monotonic() > deadline:
            description = what() if callable(what) else what or condition.__name__
            raise AssertionError(f"waited {timeout} s in vain for: {description}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result
