"""The routes that keep nothing: a request brings its own sources."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from agents.results import Record
from coordinator.service.desk import Desk
from coordinator.service.gate import Caller
from coordinator.service.workers import Job

FILE_NAME = r"^[^/\\\x00-\x1f\x7f.][^/\\\x00-\x1f\x7f]*$"
_DEEPEST = 8


class Problem(BaseModel):
    detail: str
    source: str | None
    line: int | None
    cause: str


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Bad input, no access, or a limit. 429 has Retry-After"},
    503: {"model": Problem, "description": "Overloaded, or the worker died; has Retry-After"},
}


def _plain(options: dict[str, Any]) -> dict[str, Any]:
    """What Python's parser takes beyond this could not be sent to a worker, or stored and read back."""
    layer: list[Any] = [options]
    for _ in range(_DEEPEST):
        inner = (
            value.values() if isinstance(value, dict) else value for value in layer if isinstance(value, dict | list)
        )
        layer = [item for items in inner for item in items]
    if layer:
        raise ValueError(f"they nest deeper than the limit of {_DEEPEST}")
    json.dumps(options, allow_nan=False, ensure_ascii=False).encode()
    return options


Options = Annotated[dict[str, Any], AfterValidator(_plain)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SourceText(Strict):
    name: str = Field(min_length=1, max_length=200, examples=["a.ci"], description="Its extension picks the format")
    text: str = Field(examples=["A _||_ C | B"])


class Sources(Strict):
    sources: list[SourceText] = Field(min_length=1, max_length=5_000)
    options: Options = Field({}, examples=[{}], description="As the flags of `accord resolve`")

    def job(self, kind: str) -> Job:
        details = {key: value for key, value in self if key not in ("sources", "options")}
        return Job(kind, tuple((source.name, source.text) for source in self.sources), self.options, details)


class Implies(Sources):
    statement: str = Field(examples=["C _||_ A | B"])


class Question(Strict):
    target: str
    given: dict[str, str | float | int] = {}


class Query(Question, Sources):
    pass


def desk_of(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def owner(request: Request) -> None:
    if caller_of(request).pool is not None:
        raise HTTPException(403, "this needs the owner's token")


def as_json(body: bytes) -> Response:
    return Response(body, media_type="application/json")


router = APIRouter(prefix="/v1", responses=PROBLEMS, tags=["Jobs"])


@router.get("/me")
async def me(request: Request) -> Record:
    """The pool and agent that the token is for; both are null for the owner's."""
    return caller_of(request)._asdict()


@router.post("/resolve", dependencies=[Depends(owner)])
async def resolve(request: Request, body: Sources) -> Response:
    """The JSON of `accord resolve`."""
    return as_json(await desk_of(request).do(body.job("resolve")))


@router.post("/reduce", dependencies=[Depends(owner)])
async def reduce(request: Request, body: Sources) -> Response:
    """The JSON of `accord reduce`."""
    return as_json(await desk_of(request).do(body.job("reduce")))


@router.post("/implies", dependencies=[Depends(owner)])
async def implies(request: Request, body: Implies) -> Response:
    """The JSON of `accord implies`."""
    return as_json(await desk_of(request).do(body.job("implies")))


@router.post("/query", dependencies=[Depends(owner)])
async def query(request: Request, body: Query) -> Response:
    """The JSON of `accord query`."""
    return as_json(await desk_of(request).do(body.job("query")))
