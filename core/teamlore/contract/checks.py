"""What the doctor finds."""

from typing import Literal

from teamlore.contract.base import Result


class Check(Result):
    """A `warning` limits what Teamlore does; `failed` stops it."""

    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
