"""history-seeds.py SAMPLE CORPUS: makes seeds for the targets `block` and `history-file` from a history file."""

import gzip
import shutil
import sqlite3
import struct
import sys
from pathlib import Path


def main(sample: Path, corpus: Path) -> None:
    for target in ("block", "history-file"):
        (corpus / target).mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(shutil.copyfile(sample, corpus / "history-file/sample"), isolation_level=None)
    # The shortest and the longest of each tier are enough, and keep the file small.
    database.execute("DELETE FROM blocks WHERE id NOT IN (SELECT id FROM (SELECT id, min(length(data)) FROM blocks "
                     "GROUP BY tier UNION SELECT id, max(length(data)) FROM blocks GROUP BY tier))")
    database.execute("VACUUM")
    for number, tier, length_ns, data in database.execute("SELECT id, tier, end_ns - start_ns, data FROM blocks"):
        (corpus / f"block/sample-{number}").write_bytes(struct.pack("=QQ", tier, length_ns) + gzip.decompress(data))


main(Path(sys.argv[1]), Path(sys.argv[2]))
