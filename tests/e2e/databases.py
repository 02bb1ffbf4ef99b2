"""A real PostgreSQL server, in a folder of its own."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from conftest import PATIENCE, until


def program(name):
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    found = shutil.which(name, path=":".join(folders))
    assert found, "PostgreSQL is not installed; ./run test gets it"
    # It refuses to run as root.
    return ["unshare", "--map-user=1", "--map-group=1", found] if os.geteuid() == 0 else [found]


class Postgres:
    def __init__(self, folder, host, port, prefix=()):
        self.folder, self.host, self.port, self.prefix = folder, host, port, list(prefix)
        subprocess.run([*program("initdb"), "-NA", "trust", "-U", "rota", "-E", "UTF8",
                        "--no-locale", folder], check=True, stdout=subprocess.DEVNULL, cwd="/")
        (folder / "pg_hba.conf").write_text("host all rota samenet trust\n")
        self.start()

    def start(self):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                [*self.prefix, *program("postgres"), "-D", self.folder, "-h", self.host,
                 "-p", str(self.port), "-k", "", "-B", "32MB"], stderr=log, cwd="/")
        pid_file = self.folder / "postmaster.pid"
        until(lambda: pid_file.exists() and "ready" in pid_file.read_text(), "PostgreSQL")

    def crash(self):
        """Every process exits at once, and the next start recovers from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(PATIENCE)

    def url(self):
        return f"postgresql://rota@{self.host}:{self.port}/postgres"
