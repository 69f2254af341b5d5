"""What the fleet tier's tests share."""

import pytest

from harness import ROOT, run
from harness.fleet import give_up, need


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """The tree as a user gets it, with no file that git does not know. Changes that are not yet committed come too."""
    need("git")
    if not (ROOT / ".git").exists():
        give_up("this tree is no git checkout")
    folder = tmp_path_factory.mktemp("clone") / "pmud"
    run("git", "clone", "--quiet", "--depth=1", f"file://{ROOT}", folder)
    if changes := run("git", "-C", ROOT, "diff", "--binary", "HEAD").stdout:
        run("git", "-C", folder, "apply", input=changes)
    return folder
