"""The page and the report, in a real Chromium."""

import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import TOKEN

import coordinator
from agents import Text

EXAMPLES = Path(__file__).parents[3] / "examples"
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=60_000)
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1", "file:", "blob:")) or faults.append(r.url))
    yield page
    assert not faults
    page.close()


def test_from_dropped_files_to_a_download(server, page):
    page.goto(server.url)
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    status, inspector = page.get_by_role("status"), page.get_by_label("Details")
    expect(status).to_contain_text("This pool is empty")
    page.evaluate(DROP, {path.name: path.read_text() for path in (EXAMPLES / "clinic").iterdir()} | {"bad.ci": "\n?"})
    expect(page.get_by_role("heading", level=1)).to_contain_text("RESOLVED")
    expect(page.get_by_role("alert")).to_contain_text("bad.ci:2:")

    inspector.get_by_role("button", name="Smoking → Stroke").click()
    expect(inspector).to_contain_text("For (2)cardiologistfamily-doctorAgainst (1)dietitian")
    page.get_by_role("button", name="Forbid this arrow").click()
    expect(status).to_have_text("This change dropped Smoking → Stroke.")
    page.get_by_label("Undo Forbidden").click()
    expect(status).to_have_text("This change added Smoking → Stroke.")
    page.get_by_label("Weight of family-doctor").fill("5")
    page.keyboard.press("Enter")
    expect(status).to_contain_text("reversed Exercise → Weight")
    inspector.get_by_role("button", name="Exercise → Weight").click()
    page.get_by_role("button", name="Pin this arrow").click()
    expect(status).to_contain_text("reversed Weight → Exercise")
    page.get_by_label("Let the agents vote").check()
    expect(page.get_by_role("heading", name="The vote")).to_be_visible()

    page.get_by_label("Format").select_option("json")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert json.loads(download.value.path().read_text()) == server.resolution("first").json()


def test_the_example_and_an_agents_own_page(server, page):
    page.goto(f"{server.url}/#token={TOKEN}")
    page.get_by_role("button", name="Load an example").click()
    expect(page.get_by_label("Weight of farmer")).to_be_visible()
    assert TOKEN not in page.url
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").fill(server.post("/v1/pools/example/tokens", json={"agent": "guest"}).json()["token"])
    page.keyboard.press("Enter")
    expect(page.locator("header")).to_contain_text("3 agents")
    page.locator("#files").set_input_files(
        {"name": "mine.dagitty", "mimeType": "text/plain", "buffer": b"Sun -> Yield"}
    )
    expect(page.get_by_role("button", name="guest")).to_be_visible()


def test_the_report_works_offline_by_keyboard_and_keeps_text_as_text(page, tmp_path):
    hostile = "</script><img src=x onerror=alert(1)>"
    graphs = {"<b>one": f'"{hostile}" -> "=1+1" -> constructor', "two": f'"{hostile}" -> constructor; "=1+1"'}
    sources = {name: Text("g.dagitty", text) for name, text in graphs.items()}
    coordinator.resolve(sources, alternatives=2, weight={"<b>one": 3}).save(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    inspector = page.get_by_label("Details")
    for key in ("Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(inspector.get_by_role("heading", level=2)).to_have_text(hostile)
    while page.evaluate("!document.activeElement.closest('.inspector li')"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(inspector).to_contain_text(f"{hostile} → =1+1")
    expect(inspector).to_contain_text("For (1)<b>oneAgainst (1)two")
    page.get_by_label("Compare with").select_option("two")
    expect(inspector).to_contain_text(f"Only in two (1){hostile} → constructor")
    assert page.locator("img, b").count() == 0
    page.locator("[data-node='2']").click()
    expect(inspector.get_by_role("heading", level=2)).to_have_text("constructor")


def test_the_report_shows_an_opposing_triangle(page, tmp_path):
    coordinator.resolve(sorted((EXAMPLES / "statements").iterdir())).save(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".opposing")).to_contain_text("{B, C} ⇄ {E, F}")
    assert page.locator(".hypergraphs table").count() == 4
