# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Samples of UCX and Open MPI: over xroce where the wiring has it, and otherwise over TCP."""
import json
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from .lab import BUILD, NIC, PATIENCE, ROOT, UNDER_XROCE, Command, Failure, Lab, Wiring
from .measure import Sample, ucx_perftest

MPI_PROGRAM = BUILD / "xroce-bench-mpi"
MPI_LOG = BUILD / "bench-mpi.log"
REMOTE_SHELL = ROOT / "tests/stacks/remote-shell"
# Starting a job takes the rest of a run.
TIMED_SHARE = 0.4

# Each names its one transport, so that a stack fails rather than measures another.
UCX_OVER_TCP = ("env", "UCX_TLS=tcp,self", f"UCX_NET_DEVICES={NIC}")
MPI_OVER_UCX = ("env", "OMPI_MCA_pml=ucx", "OMPI_MCA_btl=self")
MPI_OVER_TCP = ("env", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=tcp,self",
                f"OMPI_MCA_btl_tcp_if_include={NIC}")


@dataclass(frozen=True)
class Traffic:
    size: int
    # ucx_perftest runs for a count and not for a time; this turns the one into the other.
    nominal_rate: int
    pingpong: bool = False
    transport: str = "rc"

    def ucx_over_xroce(self) -> Command:
        return "env", f"UCX_TLS={self.transport},self", "UCX_NET_DEVICES=xroce0:1", *UNDER_XROCE

    def sample(self, rate: float, one_way_ns: float) -> Sample:
        if self.pingpong:
            return {"p50_ns": one_way_ns}
        return {"rate": rate, "bandwidth": rate * self.size}


def ucx(lab: Lab, wiring: Wiring, traffic: Traffic) -> Sample:
    count = max(1, int(lab.seconds * TIMED_SHARE * traffic.nominal_rate))
    return traffic.sample(*ucx_perftest(
        lab, lab.link(wiring), traffic.ucx_over_xroce() if wiring.xroce_sends else UCX_OVER_TCP,
        "-t", "tag_lat" if traffic.pingpong else "tag_bw", "-s", traffic.size,
        "-n", count, "-w", 1 + count // 10))


def mpi_job(lab: Lab, wiring: Wiring, rank: Command) -> str:
    """The output of two ranks: one beside mpirun, and one that the remote shell starts."""
    link = lab.link(wiring)
    prefix, _, number = link.receiver.namespace.rpartition("-")
    with TemporaryDirectory(prefix="xroce-bench-") as session, link.sender.start(
            lab.sender_cpu, "env", f"NAMESPACE_PREFIX={prefix}-", f"TMPDIR={session}",
            "mpirun", "--allow-run-as-root", "--bind-to", "none", "--mca", "rtc", "^hwloc",
            "--mca", "plm_rsh_agent", REMOTE_SHELL, "--mca", "odls_base_sigkill_timeout", 0,
            "--host", "localhost", "-n", 1, "taskset", "-c", lab.sender_cpu, *rank, ":",
            "--host", f"host{number}", "-n", 1, "taskset", "-c", lab.receiver_cpu, *rank,
            patience=PATIENCE + lab.seconds) as job:
        try:
            return job.finish()
        except Failure as failure:
            # A rank's own complaint or backtrace comes well before mpirun's last lines.
            job.errors.seek(0)
            MPI_LOG.write_text(job.errors.read())
            raise Failure(f"{failure}; see {MPI_LOG}") from None


def mpi(lab: Lab, wiring: Wiring, traffic: Traffic) -> Sample:
    if not MPI_PROGRAM.exists():
        raise Failure(f"{MPI_PROGRAM} is not built; run `make bench`")
    output = mpi_job(lab, wiring, (
        *((*MPI_OVER_UCX, *traffic.ucx_over_xroce()) if wiring.xroce_sends else MPI_OVER_TCP),
        MPI_PROGRAM, "pingpong" if traffic.pingpong else "stream", traffic.size,
        lab.seconds * TIMED_SHARE))
    # UCX logs to standard output too.
    result = json.loads(next(line for line in output.splitlines() if line.startswith("{")))
    return traffic.sample(result["messages"] / result["seconds"],
                          result["median_round_seconds"] * 1e9 / 2)
