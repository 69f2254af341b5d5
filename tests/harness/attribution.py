"""Who did the work: processes and pods on a simulated machine, and what any daemon says of them."""

import hashlib
import uuid

OTHER = "(other)"
BY_PERF = "[attribution]\nmode = perf\n"
# A step that makes one slice of any range.
ALL_TIME_US = 10**16


def frames(daemon, event, by="cgroup", **query):
    """Each slice as (seconds, {id: cell}). A cell is its column with value, coverage, gap and count."""
    result, columns = [], []
    with daemon.connect() as connection:
        for reply in connection.stream("History", events=[event], by=by, **query):
            columns = reply.get("columns") or columns
            for piece in reply["slices"]:
                seconds, cells = (piece["end_us"] - piece["start_us"]) / 1e6, {}
                for index, column in enumerate(columns):
                    value, gap, lifetime = (piece.get(name, [default] * len(columns))[index]
                                            for name, default in (("values", None), ("gaps", None), ("lifetimes", 1)))
                    if lifetime > 0:
                        cells[column["id"]] = {**column, "value": value, "coverage": piece["coverage"][index],
                                               "gap": gap, "count": (value or 0) * seconds * lifetime}
                result.append((seconds, cells))
    return result


def whole(daemon, event, by="cgroup", **query):
    """The cells of the whole range, by id."""
    (_, cells), = frames(daemon, event, by, step_us=ALL_TIME_US, **query)
    return cells


def counts(daemon, event, by="cgroup", **query):
    return {name: cell["count"] for name, cell in whole(daemon, event, by, **query).items()}


def place_of(cgroup, process):
    """What truth() takes as `cgroup` for this process."""
    return f"{cgroup.rstrip('/')}/#{process}"


def run_process(daemon, cgroup, process, cpus=(), share=0, rates=None):
    """As add_cgroup(), for the process NAME:PID in a cgroup that is there."""
    daemon._commit(daemon.workload.place_cgroup(place_of(cgroup, process), cpus, share, rates))


def set_switches(daemon, per_second, of_processes=1.0, of_cgroups=1.0):
    """On each CPU; and the shares of them that go to another process, and to another cgroup."""
    daemon.control(["switches", per_second, of_processes, of_cgroups])


class Pod:
    """The cgroups and logs that the kubelet makes, with either of its cgroup drivers."""

    def __init__(self, namespace, name, driver="systemd"):
        self.namespace, self.name, self.driver = namespace, name, driver
        self.uid = str(uuid.uuid5(uuid.NAMESPACE_DNS, f"{name}.{namespace}"))
        self.log_directory = f"/var/log/pods/{namespace}_{name}_{self.uid}"
        self.path = f"/kubepods/burstable/pod{self.uid}"
        if driver == "systemd":
            self.path = ("/kubepods.slice/kubepods-burstable.slice/"
                         f"kubepods-burstable-pod{self.uid.replace('-', '_')}.slice")

    def id(self, container):
        return hashlib.sha256(f"{self.uid}/{container}".encode()).hexdigest()

    def cgroup(self, container):
        leaf = f"cri-containerd-{self.id(container)}.scope" if self.driver == "systemd" else self.id(container)
        return f"{self.path}/{leaf}"

    def log(self, container):
        return f"/var/log/containers/{self.name}_{self.namespace}_{container}-{self.id(container)}.log"

    def log_commands(self, *containers):
        return [["write", self.log_directory, None], *(["write", self.log(each), ""] for each in containers)]


def counts_in_json(steps):
    """Each row's count over the steps of `pmctl history --json` for one event."""
    found = {}
    for step in steps:
        for row in step["rows"]:
            cell, = row["values"].values()
            count = (cell["value"] or 0) * step["seconds"] * cell.get("lifetime", 1)
            found[row["id"]] = found.get(row["id"], 0) + count
    return found
