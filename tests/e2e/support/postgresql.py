"""A real PostgreSQL server, and a relay that breaks connections to it."""

import contextlib
import itertools
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path
from urllib.parse import quote

import psutil
from harness import ROOT, need, wait_until

PASSWORD = "Sesame@/42"
SOCKET = ".s.PGSQL.5432"


class Server:
    def __init__(self):
        need(list(Path("/usr/lib/postgresql").glob("*/bin/postgres")), "install postgresql")
        self.folder = Path(tempfile.mkdtemp(prefix="postgresql-"))  # A socket's path must be short.
        self.numbers = itertools.count(1)
        self.start()
        self.sql(f"CREATE USER muster PASSWORD '{PASSWORD}'")

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen([ROOT / "scripts/lib/postgresql", self.folder], stdout=log, stderr=log)

        def is_ready():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            return subprocess.run(["pg_isready", "-q", "-h", self.folder, "-U", "postgres"]).returncode == 0

        wait_until(is_ready)

    def crash(self):
        """It stops with no checkpoint, and must recover from its log."""
        self.thaw()
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def signal_all(self, how):
        self.process.send_signal(how)
        for child in psutil.Process(self.process.pid).children():
            with contextlib.suppress(psutil.NoSuchProcess):
                child.send_signal(how)

    def freeze(self):
        self.signal_all(signal.SIGSTOP)

    def thaw(self):
        self.signal_all(signal.SIGCONT)

    def close(self):
        if self.process.poll() is None:
            self.crash()
        shutil.rmtree(self.folder)

    def psql(self, database):
        return ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", self.folder, "-U", "postgres", database]

    def sql(self, statement, database="postgres"):
        return subprocess.check_output([*self.psql(database), "-c", statement], text=True).strip()

    def new_database(self, options=""):
        database = Database(self, f"lab{next(self.numbers)}")
        self.sql(f"CREATE DATABASE {database.name} OWNER muster {options}")
        return database


class Database:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = self.url_through(server.folder)

    def url_through(self, folder, password=PASSWORD):
        return f"postgresql://muster{':' * bool(password)}{quote(password, safe='')}@/{self.name}?host={folder}"

    def sql(self, statement):
        return self.server.sql(statement, self.name)

    def contents(self):
        """All but the lease, which is renewed, and the list of standbys."""
        names = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").split()
        return {name: sorted(self.sql(f"TABLE {name}").splitlines()) for name in set(names) - {"leader", "controllers"}}

    @contextlib.contextmanager
    def locking(self, table, mode="EXCLUSIVE"):
        """Makes writers to a table wait, and with ACCESS EXCLUSIVE its readers too."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(self.server.psql(self.name), **pipes) as session:
            print(f"BEGIN; LOCK {table} IN {mode} MODE; SELECT 'locked';", file=session.stdin, flush=True)
            assert session.stdout.readline() == "locked\n"
            yield

    def has_session(self, condition):
        return self.sql(f"SELECT 1 FROM pg_stat_activity WHERE datname = '{self.name}' AND {condition}") != ""


class Relay:
    """With `lose` set to "reply" a commit happens and its client is cut off; with "commit" the next never arrives."""

    def __init__(self, database):
        self.server = database.server
        self.folder = Path(tempfile.mkdtemp(dir=self.server.folder))
        self.url = database.url_through(self.folder)
        self.lose, self.lost = None, 0
        self.connections = []
        self.is_open = True
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(self.folder / SOCKET))
        self.listener.listen()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while client := self.listener.accept()[0]:
                if not self.is_open:
                    client.close()
                    continue
                server = socket.socket(socket.AF_UNIX)
                server.connect(str(self.server.folder / SOCKET))
                self.connections += [client, server]
                for ends in ((client, server, "commit"), (server, client, "reply")):
                    threading.Thread(target=self.pump, args=ends, daemon=True).start()

    def pump(self, source, sink, kind):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if self.lose == kind and b"\0\0\0\x0bCOMMIT\0" in data:
                    self.lost += 1
                    self.lose = "reply"
                    break
                sink.sendall(data)
        self.hang_up(source, sink)

    def hang_up(self, *ends):
        for end in ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def cut(self):
        self.is_open = False
        self.hang_up(*self.connections)

    def close(self):
        self.cut()
        self.hang_up(self.listener)
