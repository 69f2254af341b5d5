"""Varlink's interface files, and whether a reply keeps to them."""

import functools
import re
from dataclasses import dataclass

from .build import ROOT

PLAIN = {"bool": (bool,), "int": (int,), "float": (int, float), "string": (str,), "object": (dict,)}


@dataclass
class Type:
    """`kind` is "?", "[]" or "[string]" with a Type in `of`, "struct" with a dict of Types, "enum" with a list of
    words, or the name of a plain or declared type."""
    kind: str
    of: object = None


class Interface:
    def __init__(self, text):
        # An array that may hold nulls has its true type in a comment: see docs/socket.md.
        text = re.sub(r"# Each entry is a (\?\w+)\.\n(.*\[\])object", r"\2\1", text)
        self.tokens = re.findall(r"\[\w*\]|->|[\w.]+|\S", re.sub(r"#.*", "", text))[::-1]
        self.types, self.parameters, self.replies, self.errors = {}, {}, {}, {}
        self._skip("interface")
        self.name = self.tokens.pop()
        while self.tokens:
            keyword, name = self.tokens.pop(), self.tokens.pop()
            {"type": self.types, "method": self.parameters, "error": self.errors}[keyword][name] = self._type()
            if keyword == "method":
                self._skip("->")
                self.replies[name] = self._type()

    def _skip(self, token):
        assert self.tokens.pop() == token, f"expected {token} before: {' '.join(self.tokens[:-9:-1])}"

    def _type(self):
        token = self.tokens.pop()
        if token in ("?", "[]", "[string]"):
            return Type(token, self._type())
        if token != "(":
            return Type(token)
        members = {}
        while self.tokens[-1] != ")":
            if members:
                self._skip(",")
            name = self.tokens.pop()
            members[name] = None
            if self.tokens[-1] == ":":
                self._skip(":")
                members[name] = self._type()
        self._skip(")")
        return Type("enum", list(members)) if None in members.values() else Type("struct", members)

    def check(self, type_, value, path):
        """Fails on a value of another type, and on a field that is missing or not declared."""
        kind, of = type_.kind, type_.of
        if kind in PLAIN:
            assert type(value) in PLAIN[kind], f"{path} is {value!r}, but {self.name} says {kind}"
        elif kind == "?":
            if value is not None:
                self.check(of, value, path)
        elif kind == "enum":
            assert value in of, f"{path} is {value!r}, but {self.name} says one of {of}"
        elif kind in ("[]", "[string]"):
            assert type(value) is (list if kind == "[]" else dict), f"{path} is {value!r}, but {self.name} says {kind}"
            for item in value if kind == "[]" else value.values():
                self.check(of, item, path + kind)
        elif kind == "struct":
            assert type(value) is dict, f"{path} is {value!r}, but {self.name} says it has fields"
            assert value.keys() <= of.keys(), f"{path} has {sorted(value.keys() - of.keys())}, but not in {self.name}"
            for name, member in of.items():
                self.check(member, value.get(name), f"{path}.{name}")
        else:
            self.check(self.types[kind], value, path)


@functools.cache
def shipped_interfaces():
    interfaces = [Interface(path.read_text()) for path in (ROOT / "common/protocol").glob("*.varlink")]
    return {interface.name: interface for interface in interfaces}


def check_declared(section, full_name, parameters):
    """`section` is "replies" or "errors"."""
    interface_name, _, name = full_name.rpartition(".")
    interface = shipped_interfaces()[interface_name]
    declared = getattr(interface, section)
    assert name in declared, f"{full_name} is not in its interface file"
    interface.check(declared[name], parameters, name)
