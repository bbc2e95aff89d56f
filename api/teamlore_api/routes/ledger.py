"""What anyone may read of the ledger, with no key: enough to claim, and to recompute every root."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path
from starlette.requests import Request
from starlette.responses import Response

from teamlore.contract.rewards import Proof
from teamlore_api.guard import count_public
from teamlore_api.routes.shapes import reply, shaped
from teamlore_api.services import services_of

router = APIRouter(prefix="/api/rewards", tags=["ledger"], dependencies=[Depends(count_public)])


@router.get("/proofs/{address}", **shaped(Proof))
def get_proof(request: Request, address: Annotated[str, Path(description="0x and 40 digits.")]) -> Response:
    """An account's total and proof under the claimable root. It is public."""
    return reply(services_of(request).treasury.proof(address))


@router.get("/inputs/{root}")
def get_inputs(request: Request, root: Annotated[str, Path(description="0x and 64 digits.")]) -> Response:
    """What a root was computed from, byte for byte as it was hashed. It is public."""
    return Response(services_of(request).treasury.inputs(root), media_type="application/json")
