# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Samples of a disk of tgt's: over iSER where the wiring has xroce, and otherwise over iSCSI."""
import math
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from .lab import PATIENCE, UNDER_XROCE, Command, Failure, Host, Lab, Wiring
from .measure import Sample

TARGET, INITIATOR = "iqn.2001-04.org.example:disk", "iqn.2001-04.org.example:client"
DISK_BYTES = 64 << 20
BLOCK_BYTES = 512
DEPTH = 32


def export(host: Host, admin: Command, disk: Path) -> None:
    disk.write_bytes(os.urandom(1 << 20) * (DISK_BYTES >> 20))
    host.run(*admin, "--mode=target", "--op=new", f"--targetname={TARGET}")
    host.run(*admin, "--mode=logicalunit", "--op=new", "--lun=1", f"--backing-store={disk}")
    for admitted in "--initiator-address=ALL", f"--initiator-name={INITIATOR}":
        host.run(*admin, "--mode=target", "--op=bind", admitted)


def reads(lab: Lab, wiring: Wiring, size: int) -> Sample:
    """At random, from a file in the page cache. iscsi-perf runs for whole seconds."""
    link, seconds = lab.link(wiring), math.ceil(lab.seconds)
    protocol, launcher = ("iser", UNDER_XROCE) if wiring.xroce_sends else ("iscsi", ())
    with TemporaryDirectory(prefix="xroce-bench-") as folder:
        socket = ("env", f"TGT_IPC_SOCKET={folder}/tgt")
        with link.receiver.start(lab.receiver_cpu, *socket, *launcher, "tgtd", "-f") as target:
            target.await_ready(Path(folder, "tgt.0").exists)
            export(link.receiver, (*socket, "tgtadm", f"--lld={protocol}", "--tid=1"),
                   Path(folder, "disk"))
            with link.sender.start(
                    lab.sender_cpu, *launcher, "iscsi-perf", "-i", INITIATOR, "-t", seconds,
                    "-m", DEPTH, "-b", size // BLOCK_BYTES, "--random",
                    f"{protocol}://{link.receiver.address}/{TARGET}/1",
                    patience=PATIENCE + seconds) as initiator:
                output = initiator.finish()
            # It ignores SIGTERM.
            target.child.kill()
    if not (averages := re.findall(r"iops average (\d+)", output)):
        raise Failure(f"iscsi-perf gave no figures: {output[-200:]!r}")
    return {"reads_per_s": int(averages[-1]), "bandwidth": int(averages[-1]) * size}
