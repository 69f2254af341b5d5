"""Reads what pmctl prints for people."""

import csv
import io
import re

PREFIXES = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "%": 0.01}

# Names that try to act on a terminal, a page, printf and a spreadsheet. In a simulated path, ~ is the byte 0xff.
HOSTILE_CGROUP = "/\x1b]2;owned\x07\x1b[2J\u202e%s%n日本~<!--<script>\"a,b\"<img src=x onerror=window.owned=1>"
HOSTILE_EVENT = "=1+1<b>"


def number(text):
    """12.3k, ~1.20M or 45%."""
    digits, prefix = re.fullmatch(r"~?([\d.,]+)([kMGT%]?)", text).groups()
    return float(digits.replace(",", "")) * PREFIXES[prefix]


def row_of(text, first_word):
    """The words of the last line that begins with that word."""
    rows = [words for words in map(str.split, text.splitlines()) if words[:1] == [first_word]]
    assert rows, f"no line begins with {first_word}:\n{text}"
    return rows[-1]


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))
