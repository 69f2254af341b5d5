"""Prints the simulated machine that the fuzz targets run on: hybrid, with uncore PMUs and a busy cgroup."""

import json

from harness import machines, pmus
from harness.commands import UPTIME_NS, boot_commands
from harness.workload import Workload

machine = machines.alder_lake(extra_files={f"{machines.PMU_ROOT}/{name}/type": number
                                           for name, number in (("breakpoint", 5), ("kprobe", 6), ("intel_pt", 9))})
machine.pmus += pmus.intel_imc([machine.ids], 0xcf05, 0xf005)
workload = Workload(machine, UPTIME_NS, {"/system.slice/a.service": {"cpus": [0], "share": 0.5}})
print(json.dumps(boot_commands(machine, workload)))
