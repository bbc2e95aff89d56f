"""Starting the Chromium on the path, with its own use of the network turned off."""

import shutil

_QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)


def launch(playwright):
    """None if there is none."""
    program = shutil.which("chromium")
    return program and playwright.chromium.launch(executable_path=program, args=_QUIET)
