"""Reads and changes a store with SQL, whether it is in SQLite or in PostgreSQL."""

import contextlib
import sqlite3

from harness import wait_until


class Sql:
    def __init__(self, data, database=None):
        self.file, self.database = data / "muster.db", database

    @classmethod
    def of(cls, place):
        lab = place.lab
        return cls(lab.data, lab.database) if lab else cls(place.muster.folder / "home" / "local")

    def __call__(self, statement):
        """Each row is its values joined by "|", as psql prints it."""
        if self.database:
            return self.database.sql(statement).splitlines()
        with contextlib.closing(sqlite3.connect(self.file, timeout=60, isolation_level=None)) as store:
            rows = store.execute(statement).fetchall()
        return "\n".join("|".join("" if value is None else str(value) for value in row) for row in rows).splitlines()

    def wait_for_results(self):
        wait_until(lambda: not self("SELECT id FROM runs WHERE results_state = 'pending' AND purpose = 0"))
