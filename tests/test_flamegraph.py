"""The flame graph, as a user meets it in Chromium and in Firefox."""

import re
from collections import Counter

import pytest

from flame_page import BROWSERS, Page, stacks_in
from harness import PERF_SYMBOLS, TESTDATA, convert, corpus, parse_folded, run

STACKS = "main;parse;read 30\nmain;parse 20\nmain;render;read 10\nmain;render;paint 40\n"
DEEP = ";".join(f"f{depth}" for depth in range(1, 201)) + " 1\n"
MATCH = (196, 155, 255, 255)


@pytest.fixture(params=BROWSERS)
def browser(request):
    return request.param


def make_page(folder, stacks):
    (folder / "in.folded").write_text(stacks)
    convert(folder / "in.folded", folder / "out.html")
    return folder / "out.html"


@pytest.fixture
def page(browser, tmp_path):
    return Page(browser, make_page(tmp_path, STACKS))


def test_needs_no_network(tmp_path):
    assert not re.search(r"https?:|\bsrc=|\bhref=|url\(", make_page(tmp_path, STACKS).read_text())


def test_tooltips_zoom_and_search(page):
    assert (page.pixel(0.25, 3)[3], page.pixel(0.4, 3)[3]) == (255, 0)
    assert [page.hover(0.4, 3), page.hover(0.6, 3), page.hover(0.4, 2)] == [None, "paint", "parse"]
    assert page.text("tooltip-values") == "Total: 50 (50.00%)\nSelf: 20 (20.00%)"
    assert (page.find("READ"), page.pixel(0.25, 3)) == ("40.00% match", MATCH)
    assert [page.find("/^pa/"), page.find("nothing")] == ["90.00% match", "No match"]
    assert page.find("/(/").startswith("Not a valid pattern")
    page.click(0.75, 2)
    assert [page.text("total"), page.hover(0.1, 3), page.hover(0.9, 3)] == ["50 of 100", "paint", "read"]
    assert page.find("read") == "20.00% match"
    page.do("press", "Escape")
    assert (page.text("matches"), page.text("total")) == ("", "50 of 100"), "in the box, Esc keeps the zoom"
    page.hover(0.1, 3)
    page.do("press", "Escape")
    assert (page.text("total"), page.tooltip()) == ("100", "read"), "the tooltip follows"


def test_the_address_keeps_the_view(page):
    page.click(0.75, 2)
    page.find("read")
    page.do("clickOn", "#flip")
    page.do("reload")
    page.settle()
    assert (page.text("total"), page.text("matches"), page.hover(0.1, 2)) == ("50 of 100", "20.00% match", None)
    page.ask("history.back()")
    page.do("waitFor", "!location.hash.includes('flip')")
    assert page.hover(0.1, 2) == "render"
    page.ask("history.back()")
    page.do("waitFor", "!location.hash")
    assert (page.text("total"), page.text("matches")) == ("100", "")


@pytest.mark.parametrize("address", ["#zoom=9.1", "#zoom=0.9", "#zoom=x&search=%"])
def test_an_address_of_another_page_shows_the_whole(address, tmp_path):
    assert Page("chromium", make_page(tmp_path, STACKS), address).text("total") == "100"


def test_the_table_has_each_functions_self_value_and_leads_to_its_frames(page):
    assert page.table()[:3] == [
        ["40 (40.00%)", "40 (40.00%)", "40", "paint"],
        ["40 (40.00%)", "40 (40.00%)", "40", "read"],
        ["20 (20.00%)", "50 (50.00%)", "20", "parse"],
    ]
    page.do("clickOn", "th.total button")
    assert [row[-1] for row in page.table()] == ["main", "parse", "render", "paint", "read"]
    page.do("clickOn", "tbody tr:last-child button")
    assert (page.text("matches"), page.text("selected-name")) == ("40.00% match", "read")
    shown = []
    for button in ("#next", "#next", "#previous"):
        shown.append(page.text("selected-values").split()[1])
        page.do("clickOn", button)
    assert shown == ["30", "10", "30"]


def test_merged_from_the_leaves(page):
    page.do("clickOn", "#leaves")
    assert [page.hover(across, 1) for across in (0.2, 0.6, 0.9)] == ["read", "paint", "parse"]
    assert page.text("tooltip-values") == "Self: 20 (20.00%)"
    assert [page.hover(0.2, 2), page.hover(0.35, 2), page.hover(0.35, 3)] == ["parse", "render", "main"]
    page.click(0.2, 1)
    assert page.find("render") == "25.00% match"


def test_the_keyboard_reaches_every_frame_and_copies_its_name(page):
    page.ask(
        "(navigator.clipboard.writeText = (text) => (window.copied = text), document.querySelector('canvas').focus())"
    )
    reached = []
    for key in ("Up", "Up", "Up", "Down", "Right", "Up", "Right"):
        page.do("press", f"Arrow{key}")
        reached.append(page.text("selected-name"))
    assert reached == ["main", "parse", "read", "parse", "render", "paint", "read"]
    page.do("press", "c")
    page.do("press", "Enter")
    assert (page.ask("window.copied"), page.text("total")) == ("read", "10 of 100")


def test_a_tap_shows_a_frame_and_another_zooms(tmp_path):
    page = Page("chromium", make_page(tmp_path, STACKS))  # Firefox refuses Puppeteer's touches.
    page.do("tap", *page.place(0.6, 3))
    page.do("waitFor", "document.getElementById('selected-name').innerText")
    assert (page.text("selected-name"), page.text("total")) == ("paint", "100")
    page.do("tap", *page.place(0.8, 3))
    page.do("waitFor", "location.hash")
    assert page.text("total") == "40 of 100"


def test_scrolling_and_resizing_keep_the_place(browser, tmp_path):
    page = Page(browser, make_page(tmp_path, DEEP))
    assert page.hover(0.5, 2) == "f2"
    page.ask(f"document.getElementById('scroller').scrollBy(0, {-100 * 19})")
    assert page.tooltip() == "f102"
    for size in (900, 500), (1300, 900):
        page.do("resize", *size)
        assert page.hover(0.5, 2) == "f102"


def test_names_stay_text(browser, tmp_path):
    names = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "a\"b'\\ &amp PROFILE_JSON", "__proto__"]
    page = Page(browser, make_page(tmp_path, ";".join([*names, "x" * 2000]) + " 1\n"))
    assert [page.hover(0.5, depth + 1) for depth in range(5)] == [*names, "x" * 500 + "…"]
    assert {row[-1] for row in page.table()} > set(names)
    page.click(0.5, 5)
    assert (page.text("selected-name"), page.ask("document.images.length")) == ("x" * 2000, 0)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("github.com/shop/store/internal/cart.(*Basket).Add", "…cart.(*Basket).Add"),
        ("System.Collections.Generic.List`1[System.Int32].Grow(int32)", "…Grow(…)"),
        ("shop::detail::Basket<std::string>::add_item", "…add_item"),
        ("a_name_without_any_part_to_drop", "a_name_without_any_…"),
    ],
)
def test_a_short_label_keeps_the_telling_end(name, label, tmp_path):
    page = Page("chromium", make_page(tmp_path, STACKS))
    assert page.ask(f"fitLabel({name!r}, 200, (text) => 10 * text.length)") == label


def contrast(one, other):
    def luminance(color):
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (v / 255 for v in color[:3])]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("scheme", ["dark", "light"])
def test_text_has_contrast(scheme, tmp_path):
    page = Page("chromium", make_page(tmp_path, STACKS))
    page.do("scheme", scheme)
    page.click(0.75, 2)
    fills = [page.pixel(0.5, depth) for depth in range(4)]
    assert all(fill[3] == 255 and contrast(fill, (0x2B, 0x1A, 0x0C)) >= 4.5 for fill in fills)

    def color(selector, key):
        return [
            int(n)
            for n in re.findall(r"\d+", page.ask(f"getComputedStyle(document.querySelector('{selector}')).{key}"))
        ]

    for selector in ("#title", "#source", "#matches", "#next", "#notes", "#selected-values", "td"):
        assert contrast(color(selector, "color"), color("header", "backgroundColor")) >= 4.5, selector


def test_names_its_input_its_selection_and_its_unit(tmp_path):
    convert(TESTDATA / "perf/fp.data", tmp_path / "out.html", *PERF_SYMBOLS, "--process", "work", "--end", "1s")
    page = Page("chromium", tmp_path / "out.html")
    assert (page.text("source"), page.text("title")) == ("fp.data --process work --end 1s", "cpu-clock")
    assert page.text("total").endswith(" samples")
    convert(TESTDATA / "perf/tracepoints.data", tmp_path / "out.html", "--weight", "prev_prio")
    assert Page("chromium", tmp_path / "out.html").text("total").endswith(" prev_prio")


def share_of(stacks, pattern):
    matched = sum(
        value for stack, value in stacks.items() if any(re.search(pattern, name) for name in stack.split(";"))
    )
    return f"{100 * matched / sum(stacks.values()):.2f}% match"


def test_every_stack_counts_however_narrow(browser, tmp_path):
    stacks = {f"main;f{i % 997};g{i // 997};{'hot' if i % 7 else 'cold'}": 1 for i in range(150_000)} | {
        "main;wide": 50_000
    }
    path = make_page(tmp_path, "".join(f"{stack} {value}\n" for stack, value in stacks.items()) + "main;shrank -5\n")
    assert stacks_in(path) == {tuple(stack.split(";")): value for stack, value in stacks.items()}
    page = Page(browser, path)
    assert (page.text("total"), page.hover(0.95, 2)) == ("200,000", "wide")
    assert "75.00% is in stacks narrower than a pixel" in page.text("notes")
    assert "Stacks with negative values left out: 1" in page.text("notes")
    assert page.find("/^hot$/") == share_of(stacks, "^hot$")
    pixels = Counter(page.row_of_pixels(4))
    assert pixels[MATCH] / pixels.total() == pytest.approx(0.75 * 6 / 7, abs=0.05)


def test_shares_are_those_of_folded_stacks(browser, tmp_path):
    run(corpus("pprof/large.cpu"), "-o", tmp_path / "out.html", "-o", tmp_path / "out.folded")
    stacks, page = parse_folded((tmp_path / "out.folded").read_text()), Page(browser, tmp_path / "out.html")
    assert page.find(r"/^time\.Now$/") == share_of(stacks, r"^time\.Now$") == "85.38% match"
    assert page.find("runtime") == share_of(stacks, "runtime")


def test_the_table_points_to_the_costliest_function(tmp_path):
    convert(corpus("pprof/python.pprof"), tmp_path / "out.html")
    first = Page("chromium", tmp_path / "out.html").table()[0]
    assert any("find_nearest_vehicle" in cell for cell in first)
    assert re.search(r"\(53\.[78]\d%\)", first[0])


def test_a_difference_is_red_and_blue(browser, tmp_path):
    (tmp_path / "base.folded").write_text("main;a 10\nmain;b 40\nmain;c 25\nmain;gone 25\n")
    (tmp_path / "new.folded").write_text("main;a 50\nmain;b 25\nmain;c 25\n")
    run("diff", tmp_path / "base.folded", tmp_path / "new.folded", "-o", tmp_path / "out.html")
    page = Page(browser, tmp_path / "out.html")
    grown, shrunk, same = (page.pixel(across, 2) for across in (0.25, 0.6, 0.9))
    assert grown[0] > grown[2] and shrunk[0] < shrunk[2] and same[0] == same[2]
    assert (page.hover(0.25, 2), page.text("tooltip-values")) == ("a", "Total: 10 → 50 (+40)\nSelf: 10 → 50 (+40)")
    assert page.table()[:2] == [["+40", "10", "50", "a"], ["-25", "25", "0", "gone"]]
    page.do("clickOn", "#base")
    assert page.hover(0.9, 2) == "gone"
