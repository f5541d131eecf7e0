"""The page of `npuctl profile --html`, in headless Chromium."""

import os

import pytest

from browser import Browser
from profiles import OPS, made_up_device, profile, write_trace

GRAPHS = 500  # of 100 events, on each of two devices
MARKUP = "</script><img src=x onerror=alert(1)><!--<script>'\"&amp;/* data */"

# How many pixels of each canvas have the colour of the longest op, the second, and so on.
COUNT_COLOURS = """[...document.querySelectorAll("canvas")].map((canvas) => {
  const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const pixels = new Uint32Array(data.buffer);
  return [0, 1, 2, 3].map((rank) => {
    const hex = getComputedStyle(canvas).getPropertyValue(`--op${rank}`).slice(1);
    const colour = parseInt("ff" + hex.match(/../g).reverse().join(""), 16);
    return pixels.filter((pixel) => pixel === colour).length;
  });
})"""
# Chromium advises on the test's own reading of a canvas, from the second time on.
OWN_ADVICE = "willReadFrequently"


@pytest.fixture(scope="module")
def browser():
    with Browser() as opened:
        yield opened


@pytest.fixture(scope="module")
def large_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    events = [*made_up_device(1, "HOST0", GRAPHS), *made_up_device(2, "HOST1", GRAPHS)]
    assert len(events) > 100_000
    profile(write_trace(folder / "trace.json", events), "--html", folder / "page.html").checked()
    return folder / "page.html"


@pytest.fixture
def page(browser, large_page):
    browser.open(large_page)
    yield browser
    assert_quiet(browser, large_page)


def assert_quiet(browser, path):
    assert [each for each in browser.complaints() if OWN_ADVICE not in str(each)] == []
    requests = browser.events_of("Network.requestWillBeSent")
    assert [each["request"]["url"] for each in requests] == [path.as_uri()]


def rows(browser, table):
    found = f"document.querySelector('table.{table}').querySelectorAll('tbody tr, tfoot tr')"
    return browser.evaluate(f"[...{found}].map((row) => [...row.cells].map((c) => c.textContent))")


def point_in_ops(browser, share):
    """In the first device's lane of ops, which is its last."""
    box = browser.evaluate("document.querySelector('canvas').getBoundingClientRect().toJSON()")
    return box["left"] + share * box["width"], box["bottom"] - 10


def tip_at(browser, point):
    browser.mouse("mouseMoved", *point)
    return browser.evaluate("tip.hidden ? [] : [...tip.children].map((line) => line.textContent)")


def test_the_tables_hold_all_of_100_000_events(page):
    ops = rows(page, "ops")
    assert {row[0] for row in ops} == {*OPS, "all"}
    assert ops[-1] == ["all", "", "", "49,500", "495 ms", "100%", "5.00", "-", "50%"]
    assert [row[0] for row in rows(page, "layers")] == [str(layer) for layer in range(25)]
    assert rows(page, "departures") == [
        ["SIN", "declined", "5", "-", "because of out", "out: f32[1]"]
    ]


def test_a_click_on_a_heading_sorts_by_it(page):
    page.evaluate("document.querySelector('table.ops th button').click()")
    assert [row[0] for row in rows(page, "ops")] == [*sorted(OPS), "all"]


def test_each_devices_timeline_shows_every_op_in_light_and_in_dark(page):
    backgrounds = set()
    for scheme in ("dark", "light"):
        page.prefer(scheme)
        counts = page.evaluate(COUNT_COLOURS)
        assert len(counts) == 2
        assert min(map(min, counts)) > 2000, counts
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_frame_draws_no_more_slices_than_its_lanes_have_pixels(page):
    drawn, width = page.evaluate("""(() => {
      const [timeline] = view.timelines;
      let drawn = 0;
      timeline.canvas.getContext("2d").fillRect = () => ++drawn;
      timeline.draw();
      return [drawn, timeline.canvas.width];
    })()""")
    assert width < drawn <= 2 * width


def test_the_wheel_zooms_to_single_ops_and_a_drag_moves_along(page):
    # 0.3 of the way is the start of graph 150, and the view becomes about 60 us.
    point = point_in_ops(page, 0.3)
    page.mouse("mouseWheel", *point, deltaX=0, deltaY=-2700)
    assert page.evaluate("view.span") == pytest.approx(61_700, rel=0.01)
    page.evaluate("view.show(150e6, 40e3)")
    assert tip_at(page, point) == ["RMS_NORM+MUL", "out-0", "10 us", "50 kB"]
    held = {"button": "left", "buttons": 1}
    page.mouse("mousePressed", *point_in_ops(page, 0.85), **held)
    page.mouse("mouseMoved", *point_in_ops(page, 0.1), **held)
    page.mouse("mouseReleased", *point_in_ops(page, 0.1), button="left")
    assert tip_at(page, point)[:2] == ["MUL_MAT", "out-1"]
    # Four ops now fill each device's lane, a quarter each.
    for counts in page.evaluate(COUNT_COLOURS):
        assert 4000 < min(counts) <= max(counts) < 6000, counts


def test_names_of_tensors_and_files_stay_text_in_the_page_of_a_cut_trace(browser, tmp_path):
    name = os.fsdecode(b"<img src=x onerror=alert(1)> \"\xc3\xa9' \xff.json")
    trace = write_trace(tmp_path / name, made_up_device(1, MARKUP, 3, tensor=MARKUP, op=MARKUP))
    os.truncate(trace, trace.stat().st_size - 30)
    path = tmp_path / "la page d'été.html"
    profile(trace, "--html", path).checked()
    assert str(tmp_path) not in path.read_text(encoding="utf-8")

    browser.open(path)
    assert tip_at(browser, point_in_ops(browser, 0.001))[:2] == [MARKUP, f"{MARKUP}-0"]
    assert rows(browser, "departures")[0][::4] == [MARKUP, f"because of {MARKUP}"]
    assert browser.evaluate("document.querySelector('h2').textContent") == 2 * MARKUP
    shown = browser.evaluate("document.getElementById('title').textContent")
    assert shown == "<img src=x onerror=alert(1)> \"é' \\xff.json"
    assert "cut short" in browser.evaluate("document.querySelector('.warning').textContent")
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 2]
    assert_quiet(browser, path)


def test_a_trace_without_events_gives_a_page_that_says_so(browser, tmp_path):
    profile(write_trace(tmp_path / "trace", []), "--html", tmp_path / "page.html").checked()
    browser.open(tmp_path / "page.html")
    assert "holds no events" in browser.evaluate("document.body.innerText")
    assert_quiet(browser, tmp_path / "page.html")
