"""The nine operations, and the import of whole files."""

from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from teamlore import ImportResult
from teamlore.contract.administration import IMPORT_ROWS_ROUTE, ImportRows
from teamlore.contract.operations import OPERATIONS, Operation
from teamlore.formats.rows import Row
from teamlore.transport import no_progress
from teamlore_api.guard import InWorkspace
from teamlore_api.routes.shapes import LargeBody, parsed, reply, shaped

router = APIRouter(prefix="/api/workspaces/{workspace}", tags=["memory"])


def _add_route(operation: Operation[Any, Any]) -> None:
    def run(access: InWorkspace, body: LargeBody) -> Response:
        return reply(access.store.call(operation, parsed(operation.request, body)))

    options = shaped(operation.result, operation.request)
    router.post(f"/{operation.route}", name=operation.name, description=operation.request.__doc__, **options)(
        run
    )


for _operation in OPERATIONS:
    _add_route(_operation)


@router.post(f"/{IMPORT_ROWS_ROUTE}", **shaped(ImportResult, ImportRows))
def import_rows(access: InWorkspace, body: LargeBody) -> Response:
    """Import the rows of whole files, all or none. It is what `teamlore import` sends."""
    request = parsed(ImportRows, body)
    rows = [Row(row.place, row.data, row.section) for row in request.rows]
    return reply(access.store.import_rows(lambda: rows, dry_run=request.dry_run, progress=no_progress))
