import csv
import gzip
import io
import json
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from serving import ACCORD, TOKEN
from sites import EDGES, categorical

import coordinator
from agents import Text
from cis import InputError
from coordinator.options import PORTABLE_OPTIONS, ServeOptions
from coordinator.service.jobs import do
from coordinator.service.workers import Job

NETWORKS = Path(__file__).parents[3] / "examples" / "networks"
TEXTS = {"north.ci": "A _||_ C | B", "south.dagitty": "A -> B -> C; A -> C"}


def sources(texts):
    return [{"name": name, "text": text} for name, text in texts.items()]


def fill(server, pool, texts=TEXTS):
    for name, text in texts.items():
        assert server.put(f"/v1/pools/{pool}/sources/{name}", content=text).status_code == 201


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_each_job_gives_what_python_gives(server):
    def post(job, texts, **more):
        return server.post(f"/v1/{job}", json={"sources": sources(texts), **more}).json()

    texts, options = [Text(*each) for each in TEXTS.items()], {"weight": {"north": 3}, "alternatives": 1}
    assert post("resolve", TEXTS, options=options) == coordinator.resolve(texts, **options).to_dict()
    assert post("reduce", TEXTS) == coordinator.reduce(texts).to_dict()
    assert post("implies", TEXTS, statement="C _||_ A | B") == coordinator.implies(texts, "C _||_ A | B").to_dict()
    networks = {path.name: path.read_text() for path in NETWORKS.iterdir()}
    expected = coordinator.query(list(NETWORKS.iterdir()), "Flu", {"Fever": "yes"}).to_dict()
    assert post("query", networks, target="Flu", given={"Fever": "yes"}) == expected
    fill(server, "networks", networks)
    server.resolution("networks")
    assert server.post("/v1/pools/networks/query", json={"target": "Flu", "given": {"Fever": "yes"}}).json() == expected


def test_a_pool_keeps_every_revision(server):
    fill(server, "history")
    first = server.resolution("history")
    assert first.json() == coordinator.resolve([Text(*each) for each in TEXTS.items()]).to_dict()
    assert server.get(first.url, headers={"If-None-Match": first.headers["etag"]}).status_code == 304
    assert server.put("/v1/pools/history/options", json={"weight": {"north": 9}}).status_code == 201
    assert server.put("/v1/pools/history/sources/north.ci", content=TEXTS["north.ci"]).json() == {"revision": 1}
    assert len(server.resolution("history").json()["edges"]) == 2
    assert server.delete("/v1/pools/history/sources/north.ci").json() == {"revision": 4}
    assert [agent["name"] for agent in server.resolution("history").json()["agents"]] == ["south"]

    assert server.resolution("history", revision=2).json() == first.json()
    assert server.get("/v1/pools/history/sources/north.ci").status_code == 404
    assert server.get("/v1/pools/history/sources/north.ci?revision=3").text == TEXTS["north.ci"]
    assert server.get("/v1/pools/history/difference?since=3").json()["added"] == [["A", "C"]]
    history = [
        (each["action"], each["agent"], each["status"]) for each in server.get("/v1/pools/history/history").json()
    ]
    assert history[:2] == [("withdraw", "north", "perfect"), ("options", None, "resolved")]
    assert server.delete("/v1/pools/history").status_code == 204
    fill(server, "history", {"a.ci": "X _||_ Y", "b.ci": "X _||_ Y"})
    assert server.resolution("history").json()["variables"] == ["X", "Y"]


def test_etags_guard_against_lost_updates(server):
    path = "/v1/pools/etags/sources/a.ci"
    old = server.put(path, content="A _||_ B", headers={"If-None-Match": "*"}).headers["etag"]
    assert server.put(path, content="A _||_ C", headers={"If-Match": old}).status_code == 200
    assert server.put(path, content="A _||_ D", headers={"If-Match": old}).status_code == 412
    assert server.put(path, content="A _||_ D", headers={"If-None-Match": "*"}).status_code == 412
    assert server.delete(path, headers={"If-Match": old}).status_code == 412
    assert server.put(path.replace(".ci", ".dagitty"), content="A -> B").status_code == 409
    assert server.get(path).text == "A _||_ C"
    unset = {"If-Match": server.get("/v1/pools/etags/options").headers["etag"]}
    statuses = [server.put("/v1/pools/etags/options", json={"seed": n}, headers=unset).status_code for n in (1, 2)]
    assert statuses == [201, 412]


def test_bad_input_is_located_and_changes_nothing(server):
    fill(server, "bad")
    before = server.get("/v1/pools/bad").json()
    refused = server.put("/v1/pools/bad/sources/north.ci", content="\nA _||_ B | A")
    assert (refused.status_code, refused.json()["source"], refused.json()["line"]) == (422, "north.ci", 2)
    assert "overlap" in refused.json()["cause"]
    uploads = {
        "site.csv": (categorical(50, 0).to_csv(index=False), "not uploaded"),
        "bomb.csv.gz": (gzip.compress(b"a,b\n" * (20 << 20)), "limit|not uploaded"),
        "wide.dagitty": ("dag {" + " ".join(f"v{n}" for n in range(1501)) + "}", "limit is 1,500"),
        "large.ci": (b"#" * (9 << 20), "larger than"),
        "streamed.ci": ((b"#" * (1 << 20) for _ in range(9)), "larger than"),
    }
    for name, (content, cause) in uploads.items():
        refused = server.put(f"/v1/pools/bad/sources/{name}", content=content)
        assert refused.status_code in (413, 422)
        assert re.search(cause, refused.json()["cause"])
    for options in ({"require": "A -> Nothing"}, {"effort": "much"}, {"knowledge": __file__}, {"voter": [__file__]}):
        assert server.put("/v1/pools/bad/options", json=options).status_code == 422
    assert server.get("/v1/pools/bad").json() == before
    assert server.put("/v1/pools/never/sources/a.ci", content="?").status_code == 422
    assert "never" not in server.get("/v1/pools").json()


@pytest.mark.parametrize(
    "options",
    ['{"tier": ' + "[" * 900 + "]" * 900 + "}", '{"effort": NaN}', r'{"weight": {"\ud800": 1}}'],
    ids=range(3),
)
def test_json_that_only_python_would_parse(server, options):
    body, headers = (
        f'{{"sources": {json.dumps(sources(TEXTS))}, "options": {options}}}',
        {"Content-Type": "application/json"},
    )
    assert server.post("/v1/resolve", content=body, headers=headers).status_code in (400, 422)
    assert server.put("/v1/pools/odd/options", content=options, headers=headers).status_code in (400, 422)
    half_a_character = json.dumps({"sources": sources({"a.ci": '"\ud800" _||_ B'})})
    assert server.post("/v1/resolve", content=half_a_character, headers=headers).status_code == 422


def test_a_request_cannot_name_a_path(server):
    ward = str(NETWORKS / "ward.bif")
    assert "empty" in server.post("/v1/resolve", json={"sources": sources({ward: ""})}).text.replace(
        "no variables", "empty"
    )
    for option in ("knowledge", "voter", "place", "ray_address", "runtime"):
        refused = server.post("/v1/resolve", json={"sources": sources(TEXTS), "options": {option: ward}})
        assert refused.json()["cause"].startswith("there is no option")
    assert server.put("/v1/pools/p/sources/..%2Fa.ci", content="A _||_ B").status_code in (404, 422)
    assert server.get("/assets/..%2Fapp.py").status_code == 404


def test_any_options_give_a_result_or_a_refusal():
    leaves = st.sampled_from(
        [None, True, 0, 1, -1, 2.5, 10**30, "", "A", "north", "A -> B", "A=B", "A,B", "*", "\ud800", "causal"]
    )
    values = st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["A", "north", ""]), inner),
        max_leaves=5,
    )

    @settings(max_examples=1500, deadline=None, derandomize=True)
    @given(st.sampled_from(sorted(PORTABLE_OPTIONS)), values)
    def check(name, value):
        try:
            assert json.loads(do(Job("resolve", tuple(TEXTS.items()), {name: value}), ServeOptions()))["variables"]
        except InputError as error:
            assert error.cause

    check()


def test_every_route_checks_its_token(server):
    for pool in ("ours", "theirs"):
        fill(server, pool)
    grants = [("ours", "north"), ("ours", "south"), ("theirs", "north")]
    own, neighbour, stranger = (server.post(f"/v1/pools/{p}/tokens", json={"agent": a}).json() for p, a in grants)
    server.resolution("ours")
    routes = [
        (m.upper(), path) for path, methods in server.get("/openapi.json").json()["paths"].items() for m in methods
    ]
    routes.remove(("GET", "/healthz"))
    assert len(routes) > 20

    def let_in(headers):
        found = {}
        for method, path in sorted(routes, key=lambda route: route[0] == "DELETE"):
            url = path.format(pool="ours", file="north.ci", format="ci", id=own["id"])
            body = {"content": "A _||_ C"} if "sources" in path else {"json": {"target": "A"}}
            request = server.build_request(method, url, **body)
            del request.headers["Authorization"]
            request.headers.update(headers)
            if server.send(request).status_code not in (401, 403):
                found.setdefault(path.removeprefix("/v1/pools/{pool}"), set()).add(method)
        return found

    reading = {"/resolution": {"GET"}, "/view": {"GET"}, "/export/{format}": {"GET"}, "/query": {"POST"}}
    me = {"/v1/me": {"GET"}}
    assert let_in({}) == let_in(bearer("wrong")) == let_in({"Authorization": f"Basic {TOKEN}"}) == {}
    assert let_in(bearer(stranger["token"])) == me
    assert let_in(bearer(neighbour["token"])) == me | reading
    assert let_in(bearer(own["token"])) == me | reading | {"/sources/{file}": {"GET", "PUT", "DELETE"}}
    assert server.delete(f"/v1/pools/ours/tokens/{own['id']}").status_code == 204
    assert let_in(bearer(own["token"])) == {}

    kept = b"".join(path.read_bytes() for path in [server.log, *(server.folder / "data").iterdir()])
    assert not any(token.encode() in kept for token in (TOKEN, own["token"], stranger["token"]))


def test_logs_and_metrics_hold_no_data(server):
    fill(server, "quiet", {"a.ci": "Secret _||_ B"})
    server.put("/v1/pools/quiet/sources/b.ci", content="Secret ? B")
    entry = json.loads(server.log.read_text().splitlines()[-2])
    assert entry["route"] == "/v1/pools/{pool}/sources/{file}"
    metrics = server.get("/metrics").text
    assert 'accord_requests_total{method="PUT",route="/v1/pools/{pool}/sources/{file}",status="422"}' in metrics
    assert "Secret" not in server.log.read_text() + metrics


def test_users_text_stays_text_in_exports(server):
    fill(server, "hostile", {"a.dagitty": '"<script>alert(1)</script>" -> "=1+1"'})
    server.resolution("hostile")
    svg, sheet, page = (server.get(f"/v1/pools/hostile/export/{kind}") for kind in ("svg", "csv", "html"))
    assert "<script>alert(1)</script>" in etree.fromstring(svg.content).itertext()
    assert list(csv.reader(io.StringIO(sheet.text)))[1][:2] == ["<script>alert(1)</script>", "'=1+1"]
    assert "<script>alert" not in page.text
    assert server.get("/v1/pools/hostile/export/bif").status_code == 422


def test_the_api_page_needs_nothing_from_outside(server):
    page = server.get("/docs").text
    assert "PUT /v1/pools/{pool}/sources/{file}" in page
    assert "//" not in page


def test_submit_sends_a_table_only_as_claims(server, tmp_path):
    categorical(2000, 0).replace("yes", "SECRET").to_csv(tmp_path / "rows.csv", index=False)
    token = server.post("/v1/pools/sites/tokens", json={"agent": "east"}).json()["token"]
    result = coordinator.submit(tmp_path / "rows.csv", url=server.url, token=token)
    assert set(result.dag.edges) == EDGES
    assert "SECRET" not in server.get("/v1/pools/sites/sources/east.ci").text
    (tmp_path / "expert.dagitty").write_text("E -> F")
    command = [ACCORD, "submit", tmp_path / "expert.dagitty", "--url", server.url, "--pool", "sites", "--json"]
    assert "F" in json.loads(subprocess.check_output(command, env={"ACCORD_TOKEN": TOKEN}))["variables"]
    with pytest.raises(InputError, match="needs a valid token"):
        coordinator.submit(url=server.url, token="wrong")
    with pytest.raises(InputError, match="unencrypted"):
        coordinator.submit(url="http://accord.invalid", token=token)


def test_schemathesis_finds_no_server_error(server, tmp_path):
    fill(server, "study")
    command = [ACCORD.with_name("schemathesis"), "run", f"{server.url}/openapi.json", "--checks", "not_a_server_error"]
    command += [
        "-H",
        f"Authorization: Bearer {TOKEN}",
        "--max-examples",
        "12",
        "--seed",
        "1",
        "--phases",
        "examples,fuzzing",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
