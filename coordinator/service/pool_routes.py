"""The routes of pools that last. An agent's token may write its own source, and read its pool's resolution."""

import json
import mimetypes
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, HTTPException, Path, Query, Request, Response
from pydantic import Field

from agents.results import Record
from agents.sources.content import without_gz
from coordinator.reports.changes import compare, edges_of
from coordinator.service.routes import (
    FILE_NAME,
    PROBLEMS,
    Options,
    Question,
    Strict,
    as_json,
    caller_of,
    desk_of,
    owner,
)
from coordinator.service.store import OPTIONS, Entry, Head
from coordinator.service.workers import Job

Pool = Annotated[str, Path(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=100, examples=["study"])]
File = Annotated[
    str, Path(pattern=FILE_NAME, max_length=200, examples=["north.ci"], description="Its stem is the agent")
]
Revision = Annotated[int | None, Query(ge=1, le=1 << 53, description="The latest if not given")]

_OWNER = [Depends(owner)]
_BYTES = {"requestBody": {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string"}}}}}
_LATER: dict[int | str, dict[str, Any]] = {202: {"description": "It is being computed; has Retry-After"}}

router = APIRouter(prefix="/v1/pools", responses=PROBLEMS, tags=["Pools"])


class Grant(Strict):
    agent: str = Field(pattern=FILE_NAME, max_length=190, examples=["north"])


def _allow(request: Request, pool: str, file: str | None = None) -> None:
    caller = caller_of(request)
    if caller.pool is not None and (caller.pool != pool or (file and without_gz(file).stem != caller.agent)):
        raise HTTPException(403, f"this token is for the agent {caller.agent!r} of the pool {caller.pool!r}")


def _head(request: Request, pool: str, revision: int | None = None) -> Head:
    _allow(request, pool)
    if not (head := desk_of(request).store.head(pool)) or (revision or 0) > head.revision:
        raise HTTPException(404, "there is no such revision" if head else "there is no such pool")
    return head._replace(revision=revision or head.revision)


def _matches(request: Request, header: str, etag: str | None) -> bool:
    tags = [tag.strip().removeprefix("W/") for tag in request.headers.get(header, "").split(",")]
    return etag is not None and (etag in tags or "*" in tags)


def _tagged(request: Request, body: bytes, etag: str, kind: str = "application/json") -> Response:
    is_known = _matches(request, "if-none-match", etag)
    return Response(b"" if is_known else body, 304 if is_known else 200, {"ETag": etag}, kind)


async def _revise(request: Request, pool: str, file: str, content: bytes | None) -> Response:
    agent = without_gz(file).stem if file else OPTIONS

    def check(old: Entry | None) -> None:
        etag = old.etag if old else None if file else '"0"'
        if content is None and not (old and old.file == file):
            raise HTTPException(404, "there is no such source")
        is_stale = "if-match" in request.headers and not _matches(request, "if-match", etag)
        if is_stale or _matches(request, "if-none-match", old and etag):
            raise HTTPException(412, "this has changed since it was read")
        if old and old.file != file and caller_of(request).agent is None:
            raise HTTPException(409, f"the agent {agent!r} already has the file {old.file!r}; delete that first")

    desk, author = desk_of(request), caller_of(request).agent or "the owner"
    old, new = await desk.write(desk.store.revise, pool, author, agent, file, content, check)
    headers = {} if content is None else {"ETag": new.etag}
    return Response(json.dumps({"revision": new.revision}), 200 if old else 201, headers, "application/json")


@router.get("", dependencies=_OWNER)
async def list_pools(request: Request) -> list[str]:
    return desk_of(request).store.pools()


@router.get("/{pool}/resolution", responses=_LATER)
async def read_resolution(request: Request, pool: Pool, revision: Revision = None) -> Response:
    """The JSON of `accord resolve`."""
    head = _head(request, pool, revision)
    return _tagged(request, await desk_of(request).resolution(head), f'"{head.pool}-{head.revision}"')


@router.get("/{pool}", dependencies=_OWNER)
async def read_pool(request: Request, pool: Pool, revision: Revision = None) -> Record:
    """Its revision, sources and options."""
    store, head = desk_of(request).store, _head(request, pool, revision)
    sources = [
        entry._asdict() | {"etag": entry.etag} for agent, entry in store.entries(head).items() if agent != OPTIONS
    ]
    return {"revision": head.revision, "sources": sources, "options": store.options(head)}


@router.delete("/{pool}", dependencies=_OWNER, status_code=204)
async def delete_pool(request: Request, pool: Pool) -> None:
    """For good, with its history and its tokens."""
    await desk_of(request).write(desk_of(request).store.delete, _head(request, pool))


@router.put("/{pool}/sources/{file}", openapi_extra=_BYTES, responses={201: {"description": "A new source"}})
async def put_source(request: Request, pool: Pool, file: File) -> Response:
    """The body is the file. Makes the pool if need be, and answers once it is durable. Takes If-Match."""
    _allow(request, pool, file)
    desk, content = desk_of(request), await request.body()
    options = desk.store.options(head) if (head := desk.store.head(pool)) else {}
    reading = {key: value for key, value in options.items() if key in ("format", "alpha")}
    await desk.do(Job("read", ((file, content),), reading, is_of_a_pool=True))
    return await _revise(request, pool, file, content)


@router.get("/{pool}/sources/{file}", response_class=Response)
async def read_source(request: Request, pool: Pool, file: File, revision: Revision = None) -> Response:
    _allow(request, pool, file)
    store, head, agent = desk_of(request).store, _head(request, pool, revision), without_gz(file).stem
    if not (entry := store.entries(head, agent).get(agent)) or entry.file != file:
        raise HTTPException(404, "there is no such source")
    return _tagged(request, store.content(head, entry), entry.etag, "application/octet-stream")


@router.delete("/{pool}/sources/{file}")
async def withdraw_source(request: Request, pool: Pool, file: File) -> Response:
    """The agent withdraws. Its revisions stay in the history. Takes If-Match."""
    _allow(request, pool, file)
    return await _revise(request, pool, file, None)


@router.get("/{pool}/options", dependencies=_OWNER)
async def read_options(request: Request, pool: Pool) -> Response:
    store, head = desk_of(request).store, _head(request, pool)
    entry = store.entries(head, OPTIONS).get(OPTIONS)
    return _tagged(request, store.content(head, entry) if entry else b"{}", entry.etag if entry else '"0"')


@router.put("/{pool}/options", dependencies=_OWNER, responses={201: {"description": "The first options"}})
async def put_options(request: Request, pool: Pool, options: Annotated[Options, Body(examples=[{}])]) -> Response:
    """As the flags of `accord resolve`. They are checked against the sources. Takes If-Match."""
    desk = desk_of(request)
    job = desk.job_for(head, "check") if (head := desk.store.head(pool)) else Job("check", is_of_a_pool=True)
    await desk.do(job._replace(options=options))
    return await _revise(request, pool, "", json.dumps(options).encode())


@router.get("/{pool}/history", dependencies=_OWNER)
async def read_history(request: Request, pool: Pool, revision: Revision = None) -> Response:
    """Up to 1,000 revisions, from this one backwards, each with the status of its resolution if that was asked for."""
    return as_json(json.dumps(desk_of(request).store.history(_head(request, pool, revision), 1_000)).encode())


@router.get("/{pool}/difference", dependencies=_OWNER, responses=_LATER)
async def read_difference(
    request: Request, pool: Pool, since: Annotated[int, Query(ge=1, le=1 << 53)], revision: Revision = None
) -> Record:
    """The arrows that were added, dropped and reversed between two revisions."""
    heads = [_head(request, pool, each) for each in (since, revision)]
    old, new = [json.loads(await desk_of(request).resolution(head)) for head in heads]
    return compare(edges_of(old), edges_of(new)) | {key: [old[key], new[key]] for key in ("status", "cost")}


async def _from_resolution(request: Request, head: Head, kind: str, **details: Any) -> bytes:
    return await desk_of(request).do(Job(kind, details=details, result=await desk_of(request).resolution(head)))


@router.get("/{pool}/export/{format}", responses=_LATER, response_class=Response)
async def export(
    request: Request,
    pool: Pool,
    format: Annotated[str, Path(pattern="^[a-z]{1,10}$", examples=["dagitty"], description="An extension, as for -o")],
    agent: Annotated[str | None, Query(max_length=200, description="Only the network on this agent's scope")] = None,
    revision: Revision = None,
) -> Response:
    body = await _from_resolution(request, _head(request, pool, revision), "export", format=format, agent=agent)
    kind = (
        mimetypes.types_map.get(f".{format}")
        if format in ("json", "html", "svg", "png", "pdf", "csv")
        else "text/plain"
    )
    return Response(body, 200, {"Content-Disposition": f'attachment; filename="{pool}.{format}"'}, kind)


@router.get("/{pool}/view", responses=_LATER, response_class=Response)
async def read_view(request: Request, pool: Pool, revision: Revision = None) -> Response:
    """The report as HTML, without the page around it."""
    return Response(await _from_resolution(request, _head(request, pool, revision), "view"), media_type="text/html")


@router.post("/{pool}/query", responses=_LATER)
async def query_pool(request: Request, pool: Pool, question: Question, revision: Revision = None) -> Response:
    """A posterior on the pool's network."""
    return as_json(await _from_resolution(request, _head(request, pool, revision), "query", **dict(question)))


@router.post("/{pool}/tokens", dependencies=_OWNER, status_code=201)
async def issue_token(request: Request, pool: Pool, grant: Grant) -> Record:
    """The token is shown this once. Makes the pool if need be."""
    return await desk_of(request).write(desk_of(request).store.issue_token, pool, grant.agent)


@router.get("/{pool}/tokens", dependencies=_OWNER)
async def list_tokens(request: Request, pool: Pool) -> list[Record]:
    return desk_of(request).store.tokens(_head(request, pool))


@router.delete("/{pool}/tokens/{id}", dependencies=_OWNER, status_code=204)
async def revoke_token(request: Request, pool: Pool, id: Annotated[int, Path(ge=1, le=1 << 53)]) -> None:
    if not await desk_of(request).write(desk_of(request).store.revoke_token, _head(request, pool), id):
        raise HTTPException(404, "there is no such token")
