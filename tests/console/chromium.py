"""The Chromium on the path, with its own use of the network turned off, and what tests do in it."""

import shutil

from playwright.sync_api import expect

from tests.console.visitors import ADMIN
from tests.serving import PASSWORD

_QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)

# The elements that a reader cannot name, or whose text has less contrast than WCAG's level AA asks.
UNREADABLE = """() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((part) => part / 255)
      .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour.startsWith("rgba") ? behind(element.parentElement) : colour;
  };
  return [...document.body.querySelectorAll("*")].filter((element) => {
    if (!element.checkVisibility()) return false;
    if (element.matches("input, select, textarea")) return !element.labels.length && !element.ariaLabel;
    if (![...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim())) return false;
    const ink = getComputedStyle(element)[element instanceof SVGElement ? "fill" : "color"];
    const ratio = light(ink) / light(behind(element));
    return Math.max(ratio, 1 / ratio) < 4.5;
  }).map((element) => element.outerHTML.slice(0, 120));
}"""


def launch(playwright):
    """None if there is none."""
    program = shutil.which("chromium")
    return program and playwright.chromium.launch(executable_path=program, args=_QUIET)


def sign_in(page, path="/"):
    page.goto(path)
    page.get_by_label("Email address").fill(ADMIN)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("navigation", name="Workspace")).to_be_visible()
    return page
