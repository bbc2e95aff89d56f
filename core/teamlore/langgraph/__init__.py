"""A LangGraph store whose items are the team's records. It needs the extra `langgraph`."""

from teamlore.extras import missing_extra

try:
    from teamlore.langgraph.store import TeamloreStore
except ModuleNotFoundError as error:
    if not (error.name or "").startswith(("langgraph", "langchain")):
        raise
    raise missing_extra("langgraph", "The store needs LangGraph, which is not installed.") from None

__all__ = ["TeamloreStore"]
