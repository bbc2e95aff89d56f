"""Takes the README's picture of the inbox from the demo. Run: python -m docs.images.capture"""

import json
import os
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.console.chromium import launch


def capture(link: str) -> None:
    with sync_playwright() as playwright:
        browser = launch(playwright) or sys.exit("This needs chromium on the path.")
        page = browser.new_page(viewport={"width": 1280, "height": 830}, color_scheme="light")
        page.goto(link)
        page.get_by_role("radio", name="30s").check()
        page.get_by_label("Rationale").fill("A slow page is better than a lost sale.")
        page.get_by_label("Rationale").blur()
        page.mouse.move(0, 0)
        page.screenshot(path=Path(__file__).with_name("inbox.png"))


if __name__ == "__main__":
    command = [sys.executable, "-m", "teamlore_cli", "demo", "--console", "--json"]
    environment = {**os.environ, "TEAMLORE_EMBEDDING_MODEL": "none"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as demo:
        try:
            capture(json.loads(demo.stdout.readline())["link"])
        finally:
            demo.terminate()
