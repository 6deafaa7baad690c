"""A flame graph: what the file holds, and what a user sees of it in a browser."""

import base64
import gzip
import json
import re

from harness import ROOT
from oracles import Resident

BROWSER = Resident(ROOT / "tools/browser")
BROWSERS = ["chromium", "firefox-esr"]
MARGIN, ROW_HEIGHT = 12, 19


def profile_in(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text(), re.DOTALL)[1])


def varints(data):
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield number
            number = shift = 0


def stacks_in(page):
    """{(root, ..., leaf): value}; for a difference, the new value."""
    profile, stacks, stack = profile_in(page), {}, ()
    numbers = (
        number for block in profile["blocks"] for number in varints(gzip.decompress(base64.b64decode(block + "==")))
    )
    for shared in numbers:
        stack = stack[:shared] + tuple(profile["names"][next(numbers)] for _ in range(next(numbers)))
        stacks[stack] = [next(numbers) for _ in range(profile["columns"])][-1]
    return stacks


class Page:
    """`across` is a share of the graph's width, and the root has depth 0."""

    def __init__(self, browser, path, address=""):
        self.browser = browser
        self.do("resize", 1200, 800)
        self.do("move", 0, 0)
        self.do("open", path.as_uri() + address)
        self.settle()

    def do(self, action, *arguments):
        return BROWSER.ask(self.browser, action, json.dumps(arguments))

    def ask(self, script):
        """After the page has drawn twice, so that it has heard of every scroll and resize."""
        drawn = "new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))"
        return self.do("evaluate", f"{drawn}.then(() => {script})")

    def settle(self):
        self.do("waitFor", "document.body && !document.body.hasAttribute('aria-busy')")

    def text(self, name):
        return self.ask(f"document.getElementById('{name}').innerText")

    def place(self, across, depth):
        box = self.ask("document.getElementById('graph').getBoundingClientRect().toJSON()")
        return round(box["left"] + box["width"] * across), round(box["bottom"] - MARGIN - (depth + 0.5) * ROW_HEIGHT)

    def tooltip(self):
        return None if self.ask("document.getElementById('tooltip').hidden") else self.text("tooltip-name")

    def hover(self, across, depth):
        self.do("move", *self.place(across, depth))
        return self.tooltip()

    def click(self, across, depth):
        self.do("click", *self.place(across, depth))

    def find(self, query):
        self.do("press", "Control", "f")
        self.do("press", "Backspace")
        self.do("type", query)
        return self.text("matches")

    def row_of_pixels(self, depth):
        """(red, green, blue, alpha) across the graph, below the labels."""
        y = f"graph.height - {MARGIN + depth * ROW_HEIGHT + 3}"
        read = f"[...graph.getContext('2d').getImageData({MARGIN}, {y}, graph.width - {2 * MARGIN}, 1).data]"
        data = self.ask(f"((graph) => {read})(document.getElementById('graph'))")
        return [tuple(data[at : at + 4]) for at in range(0, len(data), 4)]

    def pixel(self, across, depth):
        row = self.row_of_pixels(depth)
        return row[int(len(row) * across)]

    def table(self):
        return self.ask(
            "[...document.querySelectorAll('tbody tr')].map((row) => [...row.cells].map((c) => c.innerText))"
        )
