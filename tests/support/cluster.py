"""A real SLURM cluster of one node, with all its files in one folder and its ports on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from support.commands import wait_until

PATH = f"{os.environ['PATH']}:/usr/sbin"
DAEMONS = "munged", "slurmctld", "slurmd"
INSTALLED = all(shutil.which(name, path=PATH) for name in (*DAEMONS, "sbatch"))
SETTINGS = """
ClusterName=tests
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=localhost Default=YES
PartitionName=urgent Nodes=localhost PriorityTier=2
"""


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(folder):
    """SLURM_CONF must name slurm.conf in `folder`."""
    host, ports = socket.gethostname().split(".")[0], (free_port(), free_port())
    settings = SETTINGS.format(host=host, ports=ports, user=getpass.getuser(), folder=folder)
    (folder / "slurm.conf").write_text(settings)
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    with ExitStack() as stack:

        def start(name, *options):
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            words = [shutil.which(name, path=PATH), *options]
            daemon = stack.enter_context(subprocess.Popen(words, stdout=log, stderr=log))
            stack.callback(daemon.terminate)

        start("munged", "-F", "--force", *(f"--{k}={folder}/munge.{v}" for k, v in files.items()))
        wait_until((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "localhost")
        wait_until(lambda: ask("sinfo", "-h", "-p", "main", "-o", "%T") == "idle", seconds=60)
        try:
            yield
        finally:
            ask("scancel", "--me")
            wait_until(lambda: not ask("squeue", "-h"))
