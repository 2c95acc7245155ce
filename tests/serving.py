"""The real server, as a process of its own."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil

ACCORD = Path(sys.executable).with_name("accord")
TOKEN = "the-owners-token"


def wait_for(condition, seconds=180):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.02)
    return found


class Server(httpx.Client):
    """It makes requests as the owner."""

    def __init__(self, folder, *flags, token=TOKEN):
        self.folder, self.log = folder, folder / "log"
        command = [ACCORD, "serve", "--port", "0", "--data", folder / "data", *map(str, flags)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | {"ACCORD_TOKEN": token})
        found = wait_for(lambda: re.search(r"http://\S+(?=/\n)", self.log.read_text()) or self.process.poll())
        self.url = found[0]
        super().__init__(base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120, trust_env=False)

    def when_ready(self):
        wait_for(lambda: self.get("/healthz").status_code == 200)
        return self

    def resolution(self, pool, **query):
        def settled():
            response = self.get(f"/v1/pools/{pool}/resolution", params=query)
            return response.status_code != 202 and [response]

        return wait_for(settled)[0]

    def workers(self):
        return [p for p in psutil.Process(self.process.pid).children() if "spawn_main" in " ".join(p.cmdline())]

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(60)
        self.close()
