"""What every request passes first: who is calling, the limits on rate and size, the log and the metrics."""

import hmac
import json
import sys
import time
from datetime import UTC, datetime
from typing import Any, NamedTuple

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coordinator.options import ServeOptions
from coordinator.service.store import Store

_WRITE_COST = 10  # requests
_METHODS = "GET", "HEAD", "POST", "PUT", "DELETE"
_POLICY = b"default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"private, no-cache"),
]


class Caller(NamedTuple):
    """The owner has neither."""

    pool: str | None = None
    agent: str | None = None


def refusal(status: int, cause: str, source: str | None = None, line: int | None = None) -> Response:
    headers = {401: {"WWW-Authenticate": "Bearer"}, **{code: {"Retry-After": "1"} for code in (202, 429, 503)}}
    place = "".join(f"{part}:" for part in (source, line) if source and part)
    body = {"detail": f"{place} {cause}".strip(), "source": source, "line": line, "cause": cause}
    return Response(json.dumps(body), status, headers.get(status), "application/json")


def log(**facts: Any) -> None:
    sys.stderr.write(json.dumps({"time": datetime.now(UTC).isoformat(timespec="milliseconds")} | facts) + "\n")


class Gate:
    def __init__(self, app: ASGIApp, store: Store, owner_token: str, limits: ServeOptions, registry: CollectorRegistry):
        self._app, self._store, self._owner_token, self._limits = app, store, owner_token.encode(), limits
        self._allowances: dict[Caller, tuple[float, float]] = {}
        self._count = Counter("accord_requests", "Requests answered", ["method", "route", "status"], registry=registry)
        self._seconds = Histogram("accord_request_seconds", "Time to answer", ["route"], registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, received = time.perf_counter(), 500, 0

        async def counting() -> Message:
            nonlocal received
            received += len((message := await receive()).get("body", b""))
            if received > self._limits.most_body:
                raise HTTPException(413, self._too_large)
            return message

        async def marking(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message.get("headers", ()), *_HEADERS]
            await send(message)

        try:
            return await (self._admit(scope) or self._app)(scope, counting, marking)
        finally:
            self._note(scope, status, time.perf_counter() - started)

    @property
    def _too_large(self) -> str:
        return f"the request is larger than this service's limit of {self._limits.most_body:,} bytes"

    def _admit(self, scope: Scope) -> Response | None:
        if not scope["path"].startswith(("/v1", "/metrics")):
            return None
        headers = dict(scope["headers"])
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        holder = () if hmac.compare_digest(token, self._owner_token) else self._store.holder_of(token)
        if holder is None or scheme.lower() != b"bearer":
            return refusal(401, "this needs a valid token, as 'Authorization: Bearer TOKEN'")
        scope["caller"] = caller = Caller(*holder)
        if not self._spend(caller, _WRITE_COST if scope["method"] in ("PUT", "DELETE") else 1):
            return refusal(429, f"this token is past the service's limit of {self._limits.rate:g} requests a second")
        return (
            refusal(413, self._too_large) if int(headers.get(b"content-length", 0)) > self._limits.most_body else None
        )

    def _spend(self, caller: Caller, cost: int) -> bool:
        now, rate = time.monotonic(), self._limits.rate
        left, then = self._allowances.get(caller, (rate, now))
        left = min(left + (now - then) * rate, rate)
        self._allowances[caller] = left - cost * (left >= 1), now
        return left >= 1

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        """By the route's pattern, so that nothing of a request's own text becomes a label."""
        route, method = (
            getattr(scope.get("route"), "path", "other"),
            scope["method"] if scope["method"] in _METHODS else "other",
        )
        self._count.labels(method, route, status).inc()
        self._seconds.labels(route).observe(seconds)
        if route != "/healthz":
            caller = scope.get("caller")
            who = {"caller": caller and ("agent" if caller.agent else "owner"), "agent": caller and caller.agent}
            pool = scope.get("path_params", {}).get("pool") if status < 400 else None
            log(method=method, route=route, pool=pool, status=status, ms=round(1000 * seconds, 1), **who)
