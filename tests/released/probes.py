"""Every probe, by the name that recordings know it by."""

from . import probe_commands, probe_files, probe_http, probe_socket

PROBES = {**probe_http.PROBES, **probe_socket.PROBES, **probe_commands.PROBES, **probe_files.PROBES}
