"""The application: its routes, its pages, and how each kind of failure is answered."""

import sqlite3
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse
from jinja2 import Environment
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, ProcessCollector, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from cis.errors import InputError
from coordinator.options import ServeOptions
from coordinator.service import pool_routes, routes
from coordinator.service.desk import Desk, NotYetError
from coordinator.service.gate import Gate, log, refusal
from coordinator.service.workers import BusyError, JobFailedError, OvertimeError

_WEB = Path(__file__).with_name("web")
_ASSETS = {name: _WEB / name for name in ("page.js", "page.css")}
_ASSETS |= {name: _WEB.parents[1] / "reports" / "web" / name for name in ("view.js", "view.css")}


def make_app(desk: Desk, owner_token: str, limits: ServeOptions) -> ASGIApp:
    app = FastAPI(title="Accord", version=version("accord"), docs_url=None, redoc_url=None, redirect_slashes=False)
    app.state.desk, registry = desk, _registry(desk)
    app.include_router(pool_routes.router)
    app.include_router(routes.router)
    failures = InputError, HTTPException, RequestValidationError, ClientDisconnect, NotYetError, BusyError
    for kind in (*failures, OvertimeError, JobFailedError, sqlite3.OperationalError):
        app.add_exception_handler(kind, _answer_failure)

    @app.get("/healthz", tags=["Service"], responses={503: {"description": "Not ready yet"}})
    async def health() -> Response:
        """200 once the workers are warm. Needs no token."""
        is_ready = desk.resolvers.is_ready and desk.checkers.is_ready
        return routes.as_json(b'{"ready": true}') if is_ready else refusal(503, "the workers are starting")

    @app.get("/metrics", tags=["Service"], dependencies=[Depends(routes.owner)], response_class=Response)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_WEB / "page.html")

    @app.get("/assets/{name}", include_in_schema=False)
    async def asset(name: str) -> Response:
        return FileResponse(_ASSETS[name]) if name in _ASSETS else refusal(404, "there is no such file")

    @app.get("/docs", include_in_schema=False)
    async def reference() -> Response:
        template = Environment(autoescape=True).from_string((_WEB / "reference.html").read_text("utf-8"))
        return HTMLResponse(template.render(api=app.openapi()))

    def described(plain: Any = app.openapi) -> Any:
        api = plain() | {"security": [{"token": []}]}
        api["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        api["paths"]["/healthz"]["get"]["security"] = []
        return api

    app.openapi = described  # type: ignore[method-assign]
    return Gate(app, desk.store, owner_token, limits, registry)


def _registry(desk: Desk) -> CollectorRegistry:
    ProcessCollector(registry=(registry := CollectorRegistry()))
    jobs = Gauge("accord_jobs", "Jobs running or waiting", registry=registry)
    deaths = Gauge("accord_workers_replaced", "Workers that died or overran", registry=registry)
    jobs.set_function(lambda: desk.resolvers.jobs + desk.checkers.jobs)
    deaths.set_function(lambda: desk.resolvers.deaths + desk.checkers.deaths)
    return registry


async def _answer_failure(_: Request, error: Exception) -> Response:
    match error:
        case InputError():
            return refusal(422, error.cause, error.file, error.line)
        case HTTPException():
            response = refusal(error.status_code, error.detail)
            response.headers.update(error.headers or {})
            return response
        case RequestValidationError():
            fault = error.errors()[0]
            return refusal(422, f"{'.'.join(map(str, fault['loc']))[:200]}: {fault['msg']}")
        case OvertimeError():
            return refusal(422, str(error))
        case ClientDisconnect():
            return refusal(400, "the request was cut off")
        case NotYetError():
            return refusal(202, "the resolution is being computed")
        case JobFailedError():
            log(error=error.args[1])
            return refusal(500, "internal error; the server's log has its place")
    return refusal(503, str(error))
