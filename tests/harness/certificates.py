"""Throwaway certificate authorities."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from .process import run

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
PURPOSES = {"server": "extendedKeyUsage=serverAuth\nsubjectAltName=IP:127.0.0.1\n",
            "client": "extendedKeyUsage=clientAuth\n",
            "authority": "basicConstraints=critical,CA:true\nkeyUsage=keyCertSign\n"}


@dataclass
class Identity:
    certificate: Path
    key: Path

    def issue(self, name, purpose, days=2):
        """A new identity beside this one, signed by it. With days=0 it expires at once."""
        new = Identity(self.key.with_name(f"{name}.pem"), self.key.with_name(f"{name}.key"))
        extensions = new.key.with_suffix(".extensions")
        extensions.write_text(PURPOSES[purpose])
        request = run("openssl", "req", *NEW_KEY, "-subj", f"/CN={name}", "-keyout", new.key).stdout
        run("openssl", "x509", "-req", "-CA", self.certificate, "-CAkey", self.key, "-days", days,
            "-CAcreateserial", "-extfile", extensions, "-out", new.certificate, input=request)
        return new


def authority(folder):
    """All have one name, so that only their signatures tell them apart."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder.mkdir()
    root = Identity(folder / "ca.pem", folder / "ca.key")
    run("openssl", "req", "-x509", *NEW_KEY, "-subj", "/CN=Test CA", "-addext", "keyUsage=keyCertSign",
        "-keyout", root.key, "-out", root.certificate)
    return root
