"""The terminal that other tests read screens from."""

import sys

from harness.terminal import Terminal

DRAW_SLOWLY = """import signal, time
print("upper half", flush=True)
end = time.monotonic() + 0.5
while time.monotonic() < end: pass
print("lower half", flush=True)
signal.pause()"""


def test_a_half_drawn_screen_is_never_returned():
    with Terminal(sys.executable, "-c", DRAW_SLOWLY) as screen:
        assert "lower half" in screen.expect("upper half")
