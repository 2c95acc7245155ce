"""Pools in SQLite. Nothing is overwritten: each change is a revision, and any revision can be read back."""

import hashlib
import json
import secrets
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from agents.results import Record
from cis.errors import InputError

OPTIONS = ""  # in place of an agent: the pool's options are revised as a source is
MOST_REVISIONS, MOST_KEPT = 100_000, 1 << 30  # of one agent in one pool; bytes
_NOW = "(strftime('%Y-%m-%dT%H:%M:%SZ'))"

# The database's version is the number of these that it has been through. Add to the end only.
MIGRATIONS = (
    f"""
    CREATE TABLE pools (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE);
    CREATE TABLE revisions (
        pool INTEGER NOT NULL REFERENCES pools ON DELETE CASCADE,
        revision INTEGER NOT NULL,
        at TEXT NOT NULL DEFAULT {_NOW},
        author TEXT NOT NULL,
        agent TEXT NOT NULL,
        file TEXT NOT NULL,
        hash TEXT,  -- NULL for a withdrawal
        content BLOB,
        PRIMARY KEY (pool, revision)
    );
    CREATE INDEX revisions_by_agent ON revisions (pool, agent, revision);
    CREATE TABLE resolutions (
        pool INTEGER NOT NULL REFERENCES pools ON DELETE CASCADE,
        revision INTEGER NOT NULL,
        at TEXT NOT NULL DEFAULT {_NOW},
        engine TEXT NOT NULL,
        status TEXT NOT NULL,
        packed_json BLOB NOT NULL,
        PRIMARY KEY (pool, revision)
    );
    CREATE TABLE tokens (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        hash TEXT NOT NULL UNIQUE,
        pool INTEGER NOT NULL REFERENCES pools ON DELETE CASCADE,
        agent TEXT NOT NULL,
        at TEXT NOT NULL DEFAULT {_NOW}
    );
    """,
)


class Head(NamedTuple):
    pool: int
    revision: int


class Entry(NamedTuple):
    """A source, or the options, as of some revision."""

    agent: str
    file: str
    revision: int
    hash: str

    @property
    def etag(self) -> str:
        return f'"{self.revision}-{self.hash[:16]}"'


def hash_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Store:
    """Each thread has its own connection. A write is on the disk when its method returns."""

    def __init__(self, path: Path) -> None:
        self._path, self._local = path, threading.local()
        try:
            if (version := self._db.execute("PRAGMA user_version").fetchone()[0]) > len(MIGRATIONS):
                raise InputError(
                    f"this has version {version}, and this Accord reads up to {len(MIGRATIONS)}", str(path)
                )
            if not version and self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise InputError("this is not Accord's database", str(path))
            self._db.execute("PRAGMA journal_mode = WAL")
            for number, script in enumerate(MIGRATIONS[version:], version + 1):
                self._db.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
        except sqlite3.Error as error:
            raise InputError(f"cannot be opened: {error}", str(path)) from None

    @property
    def _db(self) -> sqlite3.Connection:
        if not hasattr(self._local, "db"):
            self._local.db = sqlite3.connect(self._path, timeout=30, isolation_level=None)
            self._local.db.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"
            )
        db: sqlite3.Connection = self._local.db
        return db

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def _records(self, query: str, *values: object) -> list[Record]:
        cursor = self._db.execute(query, values)
        return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]

    def pools(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM pools ORDER BY name")]

    def head(self, name: str) -> Head | None:
        query = (
            "SELECT id, (SELECT coalesce(max(revision), 0) FROM revisions WHERE pool = id) FROM pools WHERE name = ?"
        )
        return next(map(Head._make, self._db.execute(query, (name,))), None)

    def entries(self, head: Head, agent: str | None = None) -> dict[str, Entry]:
        """With `max`, SQLite takes the other columns from the row that has the maximum."""
        only = "" if agent is None else "AND agent = :agent"
        query = f"""SELECT agent, file, max(revision), hash FROM revisions
                    WHERE pool = :pool AND revision <= :revision {only} GROUP BY agent ORDER BY agent"""
        return {
            row[0]: Entry._make(row) for row in self._db.execute(query, head._asdict() | {"agent": agent}) if row[3]
        }

    def content(self, head: Head, entry: Entry) -> bytes:
        query = "SELECT content FROM revisions WHERE pool = ? AND revision = ?"
        return b"".join(content for (content,) in self._db.execute(query, (head.pool, entry.revision)))

    def options(self, head: Head) -> Record:
        entry = self.entries(head, OPTIONS).get(OPTIONS)
        return dict(json.loads(self.content(head, entry))) if entry else {}

    def revise(
        self,
        name: str,
        author: str,
        agent: str,
        file: str,
        content: bytes | None,
        check: Callable[[Entry | None], None],
    ) -> tuple[Entry | None, Entry]:
        """The agent's entry before and after. `check` sees the first, and may raise to leave all as it was."""
        with self._writing():
            head = self._head_or_new(name)
            check(old := self.entries(head, agent).get(agent))
            new = Entry(agent, file, head.revision + 1, "" if content is None else hash_of(content))
            if old and (old.file, old.hash) == (file, new.hash):
                return old, old
            query = "SELECT count(*), total(length(content)) FROM revisions WHERE pool = ? AND agent = ?"
            count, size = self._db.execute(query, (head.pool, agent)).fetchone()
            if content is not None and (count >= MOST_REVISIONS or size + len(content) > MOST_KEPT):
                limits = f"{MOST_REVISIONS:,} revisions or {MOST_KEPT >> 20:,} MiB"
                raise InputError(f"its history has reached the limit of {limits}; go on in a new pool", file or None)
            self._db.execute(
                "INSERT INTO revisions (pool, revision, author, agent, file, hash, content) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                (head.pool, new.revision, author, agent, file, new.hash or None, content),
            )
            return old, new

    def delete(self, head: Head) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM pools WHERE id = ?", (head.pool,))

    def history(self, head: Head, most: int) -> list[Record]:
        """From this revision backwards."""
        return self._records(
            """SELECT revision, r.at, author, nullif(agent, '') AS agent, nullif(file, '') AS file, hash,
                      status, engine,
                      CASE WHEN agent = '' THEN 'options' WHEN hash IS NULL THEN 'withdraw' ELSE 'put' END AS action
               FROM revisions r LEFT JOIN resolutions USING (pool, revision)
               WHERE pool = ? AND revision <= ? ORDER BY revision DESC LIMIT ?""",
            *head,
            most,
        )

    def resolution(self, head: Head) -> bytes | None:
        rows = self._db.execute("SELECT packed_json FROM resolutions WHERE pool = ? AND revision = ?", head)
        return next((zlib.decompress(packed) for (packed,) in rows), None)

    def keep_resolution(self, head: Head, engine: str, body: bytes) -> None:
        """Unless the pool has been deleted meanwhile."""
        values = head.revision, engine, json.loads(body)["status"], zlib.compress(body, 1), head.pool
        with self._writing() as db:
            columns = "pool, revision, engine, status, packed_json"
            db.execute(
                f"INSERT OR IGNORE INTO resolutions ({columns}) SELECT id, ?, ?, ?, ? FROM pools WHERE id = ?", values
            )

    def issue_token(self, name: str, agent: str) -> Record:
        token = secrets.token_urlsafe(32)
        with self._writing() as db:
            values = hash_of(token.encode()), self._head_or_new(name).pool, agent
            number = db.execute("INSERT INTO tokens (hash, pool, agent) VALUES (?, ?, ?)", values).lastrowid
        return {"id": number, "agent": agent, "token": token}

    def tokens(self, head: Head) -> list[Record]:
        return self._records("SELECT id, agent, at FROM tokens WHERE pool = ? ORDER BY id", head.pool)

    def revoke_token(self, head: Head, number: int) -> bool:
        with self._writing() as db:
            return bool(db.execute("DELETE FROM tokens WHERE pool = ? AND id = ?", (head.pool, number)).rowcount)

    def holder_of(self, token: bytes) -> tuple[str, str] | None:
        """Its pool and agent."""
        query = "SELECT name, agent FROM tokens JOIN pools ON pool = pools.id WHERE hash = ?"
        return next(iter(self._db.execute(query, (hash_of(token),))), None)

    def _head_or_new(self, name: str) -> Head:
        return self.head(name) or Head(
            self._db.execute("INSERT INTO pools (name) VALUES (?)", (name,)).lastrowid or 0, 0
        )
