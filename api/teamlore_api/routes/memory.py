"""The nine operations, and the import and export of whole files."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from teamlore import ExportResult, ImportResult
from teamlore.contract import limits
from teamlore.contract.administration import EXPORT_ALL_ROUTE, IMPORT_ROWS_ROUTE, ImportRows
from teamlore.contract.base import Result
from teamlore.contract.operations import EXPORT, IMPORT, OPERATIONS, Operation
from teamlore.contract.requests import ExportRequest
from teamlore.formats.rows import Row
from teamlore.transport import no_progress
from teamlore_api.bodies import check_breadth, read_body
from teamlore_api.guard import Access, InWorkspace
from teamlore_api.lanes import in_lane
from teamlore_api.routes.shapes import parsed, reply, shaped

router = APIRouter(prefix="/api/workspaces/{workspace}", tags=["memory"])


async def _answer(
    request: Request, access: Access, operation: str, run: Callable[[bytes], Result]
) -> Response:
    body = await read_body(request, limits.REQUEST_BYTES)

    def work() -> Response:
        check_breadth(body, access.caller)
        return reply(run(body))

    return await in_lane(operation, work)


def _add_route(operation: Operation[Any, Any]) -> None:
    options: dict[str, Any] = {"name": operation.name, "description": operation.request.__doc__}

    @router.post(f"/{operation.route}", **(options | shaped(operation.result, operation.request)))
    async def call(request: Request, access: InWorkspace) -> Response:
        def run(body: bytes) -> Result:
            result: Result = access.store.call(operation, parsed(operation.request, body))
            return result

        return await _answer(request, access, operation.name, run)


for _operation in OPERATIONS:
    _add_route(_operation)


@router.post(f"/{IMPORT_ROWS_ROUTE}", **shaped(ImportResult, ImportRows))
async def import_rows(request: Request, access: InWorkspace) -> Response:
    """Import the rows of whole files, all or none. It is what `teamlore import` sends."""

    def run(body: bytes) -> Result:
        given = parsed(ImportRows, body)
        rows = [Row(row.place, row.data, row.section) for row in given.rows]
        return access.store.import_rows(lambda: rows, dry_run=given.dry_run, progress=no_progress)

    return await _answer(request, access, IMPORT.name, run)


@router.post(f"/{EXPORT_ALL_ROUTE}", **shaped(ExportResult, ExportRequest))
async def export_all(request: Request, access: InWorkspace) -> Response:
    """The export as of one moment, whole and not in pages. It is what `teamlore export` asks for."""
    return await _answer(
        request, access, EXPORT.name, lambda body: access.store.export_all(parsed(ExportRequest, body))
    )
