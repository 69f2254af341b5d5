"""The man pages have every option, command and key of the programs, and no other."""

import json
import re
import shutil

import pytest

from harness import ROOT, program, run
from harness.usage import options_of, pmctl_commands

pytestmark = pytest.mark.once

FOLDER = ROOT / "docs/man"
EVERYWHERE = {"--socket", "-h", "--help", "--json"}


def parts_of(page):
    """By the title of each section or subsection, the bold words of its tagged paragraphs."""
    text = (FOLDER / page).read_text().replace("\\-", "-")
    _, *pieces = re.split(r"^\.S[HS] (.*)\n", text, flags=re.MULTILINE)
    return {title: {word for tag in re.findall(r"^\.TP\n\.B\w? (.*)", body, re.MULTILINE)
                    for word in re.sub(r'"[^"]*"', " ", tag).split()}
            for title, body in zip(pieces[::2], pieces[1::2])}


def keys_by_section():
    rows = (line.split("\t") for line in run(program("list-keys")).stdout.splitlines())
    return {header: set(keys.split()) for header, keys in rows}


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
@pytest.mark.parametrize("page", ["pmud.8", "pmud.conf.5", "pmctl.1"])
def test_renders_without_warnings(page):
    assert run("groff", "-man", "-ww", "-z", "-Tutf8", FOLDER / page).stderr == ""


def test_daemons_options():
    assert parts_of("pmud.8")["OPTIONS"] == options_of("pmud")


def test_sections_and_keys():
    documented = {title: keys for title, keys in parts_of("pmud.conf.5").items() if title.startswith("[")}
    assert "[daemon]" in documented and documented == keys_by_section()


def test_profiles(tmp_path):
    shipped = [item["name"] for item in json.loads(
        run(program("pmctl"), "list", "profile", "--tables", tmp_path, "--json").stdout)["items"]]
    listed = re.search(r"Shipped are\n\.BR (.*) \.\n", (FOLDER / "pmud.conf.5").read_text())[1]
    assert set(re.sub(r'"[^"]*"|\\', "", listed).split()) == set(shipped)


def test_clients_commands_and_options():
    parts = parts_of("pmctl.1")
    documented = {title.split()[0]: words for title, words in parts.items() if title[0].islower()}
    assert list(documented) == pmctl_commands()
    shared = parts["OPTIONS"] | parts["CHOOSING DATA"]
    assert options_of("pmctl") | EVERYWHERE <= parts["OPTIONS"]
    used = options_of("pmctl")
    for command, words in documented.items():
        options = options_of("pmctl", command)
        assert options - shared <= {word for word in words if word.startswith("-")} <= options, command
        used |= options
    assert shared <= used
