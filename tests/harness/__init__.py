"""What the tiers share. The fixtures that hand these out are in tests/conftest.py."""

from .build import BUILD, ROOT, program
from .daemon import Daemon, StartFailed
from .metrics import Metrics
from .privilege import may_count
from .process import check_no_crash, environment, run
from .varlink import Varlink, VarlinkError
from .wait import wait_for

__all__ = ["BUILD", "ROOT", "Daemon", "Metrics", "StartFailed", "Varlink", "VarlinkError", "check_no_crash",
           "environment", "may_count", "program", "run", "wait_for"]
