"""Keeps a real host off the network, where it could report usage, look for updates or call its maker's API."""

import os
import shutil
import subprocess
import sys


def restart_with_only_loopback():
    """Runs this program again in a new network namespace, and returns only there."""
    if not (shutil.which("unshare") and shutil.which("ip")):
        _refuse("It needs Linux, with `unshare` (util-linux) and `ip` (iproute2).")
    # The process id survives exec, so a value inherited from elsewhere cannot skip the isolation.
    if os.environ.get("PCA_ISOLATED_PROCESS") == str(os.getpid()):
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    trial = subprocess.run([*unshare, "ip", "link", "set", "lo", "up"], capture_output=True, text=True, check=False)
    if trial.returncode:
        _refuse(f"It needs root with CAP_SYS_ADMIN and CAP_NET_ADMIN, or user namespaces.\n{trial.stderr.strip()}")
    os.environ["PCA_ISOLATED_PROCESS"] = str(os.getpid())
    os.execvp("unshare", [*unshare, sys.executable, *sys.orig_argv[1:]])


def _refuse(reason):
    sys.exit(f"No network namespace can be made, and a host is never run without one. {reason}")
