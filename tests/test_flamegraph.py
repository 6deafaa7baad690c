"""The flame graph, in headless Chromium."""

import html
import json
import re

from harness import convert
from oracles import chromium_dom

STACKS = "main;parse;read 30\nmain;parse 20\nmain;render;read 10\nmain;render;paint 40\n"

# What a user does, as events. `across` is a share of the graph's width, and the root has depth 0.
USER = """
const text = (id) => document.getElementById(id).textContent;
const graph = document.getElementById("graph");
function mouse(type, across, depth) {
  const box = graph.getBoundingClientRect();
  const place = { clientX: box.left + box.width * across, clientY: box.bottom - MARGIN - (depth + 0.5) * ROW_HEIGHT };
  graph.dispatchEvent(new MouseEvent(type, place));
}
function hover(across, depth) {
  mouse("mousemove", across, depth);
  return document.getElementById("tooltip").hidden ? null : text("tooltip-name");
}
function find(query) {
  const box = document.getElementById("search");
  box.value = query;
  box.dispatchEvent(new Event("input"));
  return text("matches");
}
function pixel(across, depth) {
  const y = graph.height - MARGIN - depth * ROW_HEIGHT - 3;
  return [...graph.getContext("2d").getImageData(graph.width * across, y, 1, 1).data];
}
"""


def make_page(tmp_path, stacks):
    (tmp_path / "in.folded").write_text(stacks)
    return tmp_path / "out.html", convert(tmp_path / "in.folded", tmp_path / "out.html")


def observe(page, steps):
    """Runs the JavaScript expressions in the page, in order, and returns their values."""
    script = f"{USER}document.body.dataset.seen = JSON.stringify([{', '.join(steps)}]);"
    page.write_text(page.read_text().replace("</body>", f"<script>{script}</script></body>"))
    return json.loads(html.unescape(re.search(r'<body data-seen="(.*?)"', chromium_dom(page))[1]))


def profile_in(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text(), re.DOTALL)[1])


def test_tooltips_zoom_and_search(tmp_path):
    page, _ = make_page(tmp_path, STACKS)
    assert not re.search(r"https?:|\bsrc=|\bhref=|url\(", page.read_text())
    steps = [
        ("[pixel(0.25, 3)[3], pixel(0.4, 3)[3]]", [255, 0]),
        ("[hover(0.4, 3), hover(0.6, 3), hover(0.4, 2)]", [None, "paint", "parse"]),
        ("text('tooltip-values')", "Total: 50 (50.00%)\nSelf: 20 (20.00%)"),
        ("[find('READ'), pixel(0.25, 3)]", ["40.00% match", [196, 155, 255, 255]]),
        ("[find('/^pa/'), find('/(/'), find('')]", ["90.00% match", "0.00% match", ""]),
        ("(mouse('click', 0.75, 2), [text('total'), hover(0.1, 3), hover(0.9, 3)])", ["50 of 100", "paint", "read"]),
        ("find('read')", "20.00% match"),
        (
            "(dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'})), [text('total'), hover(0.1, 2)])",
            ["100", "parse"],
        ),
        ("(document.getElementById('flip').click(), hover(0.1, 2))", None),
    ]
    assert observe(page, [step for step, _ in steps]) == [seen for _, seen in steps]


def test_names_stay_text(tmp_path):
    names = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "a\"b'\\ &amp \u2028 PROFILE_JSON", "__proto__"]
    page, _ = make_page(tmp_path, ";".join(names) + " 1\n")
    steps = [f"[hover(0.5, {depth + 1}), document.images.length]" for depth in range(len(names))]
    assert observe(page, steps) == [[name, 0] for name in names]


def test_says_what_it_leaves_out(tmp_path):
    narrow = "".join(f"main;f{i % 1000};g{i // 1000} 1\n" for i in range(450_000))
    page, result = make_page(tmp_path, f"{narrow}main;wide 50000\nmain;shrank -5\n")
    assert result.losses == {"flamegraph.pruned_frame": 450_000, "flamegraph.negative_stack": 1}
    assert len(profile_in(page)["frames"]) == 4 * 1003
    total, notes, name = observe(page, ["text('total')", "text('notes')", "hover(0.95, 2)"])
    assert (total, name) == ("500,000", "wide")
    assert "450,000 frames under 2 are left out" in notes
    assert "Stacks with negative values left out: 1" in notes
