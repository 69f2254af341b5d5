"""The distribution's Prometheus, on loopback, scraping one daemon."""

import json
import re
import subprocess
import urllib.error
import urllib.parse
import urllib.request

from .wait import TIMEOUT, wait_for

# No proxy from the environment: every request is for loopback.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def scrape_config(daemon, **settings):
    host = f"[{daemon.host}]" if ":" in daemon.host else daemon.host
    return {"job_name": "pmud", "static_configs": [{"targets": [f"{host}:{daemon.port}"]}], **settings}


class Prometheus:
    """`job` adds to or replaces the scrape_config's settings, such as scheme and tls_config. A start takes 5 s, so
    `other_jobs` lets one server try more results of scrape_config()."""

    def __init__(self, directory, daemon, interval="250ms", rule_files=(), other_jobs=(), **job):
        jobs = [scrape_config(daemon, **job), *other_jobs]
        config = directory / "prometheus.yml"
        # JSON is YAML.
        config.write_text(json.dumps({"global": {"scrape_interval": interval, "evaluation_interval": interval},
                                      "rule_files": [str(path) for path in rule_files], "scrape_configs": jobs}))
        self.log_path = directory / "prometheus.log"
        self.url = None
        with open(self.log_path, "wb") as log:
            self.process = subprocess.Popen(
                ["prometheus", f"--config.file={config}", f"--storage.tsdb.path={directory / 'data'}",
                 "--web.listen-address=127.0.0.1:0",
                 # Two timers of 5 s stand before the first scrape. This hidden flag shortens one.
                 "--scrape.discovery-reload-interval=50ms"],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def wait_until_ready(self):
        def address():
            log = self.log_path.read_text()
            assert self.process.poll() is None, f"Prometheus exited:\n{log}"
            return "Server is ready" in log and re.search(r'"Listening on" address=(127\.0\.0\.1:\d+)', log)

        self.url = f"http://{wait_for(address, self.log_path.read_text)[1]}"

    def close(self):
        self.process.kill()
        self.process.wait()

    def api(self, path, **parameters):
        url = f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            with OPENER.open(url, timeout=TIMEOUT) as reply:
                return json.load(reply)["data"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"Prometheus refused {path} {parameters}: {error.read().decode()}") from None

    def query(self, expression):
        """An instant vector, as (labels, value) pairs."""
        return [(row["metric"], float(row["value"][1])) for row in self.api("query", query=expression)["result"]]

    def wait_for(self, expression):
        """Waits until the expression has a result, and returns it."""
        return wait_for(lambda: self.query(expression), lambda: f"{expression}\ntargets: {self.api('targets')}")
