"""`submit`: a party's side of the service."""

import ipaddress
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from agents.settings import read_settings
from agents.sources.content import File, read_stored, without_gz
from agents.sources.origins import read
from cis.errors import InputError
from coordinator.options import EVERY_AGENT, ReadOptions, SourceOptions
from coordinator.results.resolution import Resolution
from coordinator.steps.briefing import brief_agents

_PATIENCE = 600  # seconds


def submit(
    source: str | os.PathLike[str] | None = None,
    *,
    url: str | None = None,
    pool: str | None = None,
    token: str | None = None,
    plain_http: bool = False,
    progress: Callable[[str], None] | None = None,
    **reading: Any,
) -> Resolution:
    """Send the source, if there is one, and return the pool's resolution. The token is ACCORD_TOKEN if not given."""
    chosen = SourceOptions(**vars(read_settings(ReadOptions, reading)), share=((EVERY_AGENT, "claims"),))
    if not (token := (token or os.environ.get("ACCORD_TOKEN", "")).strip()):
        raise InputError("set ACCORD_TOKEN to the token that the pool's owner gave you")
    with _connect(url or "http://127.0.0.1:8000", token, plain_http) as client:
        holder = _call(client, "GET", "me", progress)
        if not (pool := pool or holder["pool"]):
            raise InputError("the owner's token needs a --pool")
        if source is not None:
            file = File(os.fspath(source), Path(source))
            suffix, content = _to_send(file, chosen)
            name = quote((holder["agent"] or without_gz(file.name).stem) + suffix, "")
            _call(client, "PUT", f"pools/{quote(pool, '')}/sources/{name}", progress, content)
        return Resolution(_call(client, "GET", f"pools/{quote(pool, '')}/resolution", progress))


def _to_send(file: File, options: SourceOptions) -> tuple[str, bytes]:
    """It is read here first, so that a table of data that is taken for something else fails here, and is not sent."""
    (brief,) = brief_agents([without_gz(file.name).stem], options).values()
    document, format_name = read(file, brief)
    if format_name in ("data", "statements"):
        return ".ci", str(document.knowledge).encode()
    return file.path.name.removeprefix(without_gz(file.name).stem) or ".txt", read_stored(file)


def _connect(url: str, token: str, plain_http: bool) -> httpx.Client:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise InputError(f"--url: {error}") from None
    if address.scheme not in ("http", "https"):
        raise InputError("--url: it must begin with https:// or http://")
    is_local = _is_loopback(address.host)
    if address.scheme == "http" and not (is_local or plain_http):
        raise InputError("--url: the token would cross the network unencrypted; use https://, or add --plain-http")
    headers = {b"Authorization": b"Bearer " + token.encode()}
    return httpx.Client(
        base_url=f"{url.rstrip('/')}/v1/", headers=headers, timeout=120, trust_env=address.scheme == "https"
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _call(
    client: httpx.Client, method: str, path: str, progress: Callable[[str], None] | None, content: bytes | None = None
) -> Any:
    end = time.monotonic() + _PATIENCE
    while True:
        try:
            response = client.request(method, path, content=content)
            body = response.json()
        except httpx.HTTPError as error:
            raise InputError(f"cannot reach {client.base_url}: {error}") from None
        except ValueError:
            raise InputError(f"{client.base_url} answers {response.status_code}, and is not Accord's service") from None
        if response.status_code in (200, 201):
            return body
        if response.status_code not in (202, 429, 503) or time.monotonic() > end:
            raise InputError(
                body.get("cause") or f"the service answers {response.status_code}", body.get("source"), body.get("line")
            )
        if progress:
            progress(f"Waiting: {body.get('cause')}")
        time.sleep(1)
