"""Checks of an installation, each made by doing the real thing."""

from collections.abc import Iterator

from teamlore.contract.checks import Check
from teamlore.errors import TeamloreError
from teamlore.sdk import Memory
from teamlore.search.model_source import model_source
from teamlore.settings import Settings
from teamlore.store.database import Database
from teamlore.store.sqlite_drivers import key_id_of
from teamlore.store.sqlite_files import file_of


def check_store(settings: Settings) -> Check:
    """Writes to the local store, and has the engine check its integrity."""
    try:
        database = Database(settings.store_url)
        try:
            problems = database.problems()
        finally:
            database.close()
    except TeamloreError as error:
        return Check(name="store", status="failed", detail=error.message)
    if problems:
        return Check(name="store", status="failed", detail=f"{database.where}: {' '.join(problems)}")
    file = file_of(settings.store_url)
    encrypted = " It is encrypted." if file and key_id_of(file) else ""
    detail = f"{database.where} can be written, and is intact.{encrypted}"
    return Check(name="store", status="ok", detail=detail)


def check_workspace(memory: Memory) -> Iterator[Check]:
    """Reads the overview as the configured caller."""
    try:
        overview = memory.inspect(max_items=0, project="*").overview
    except TeamloreError as error:
        yield Check(name="workspace", status="failed", detail=error.message)
        return
    assert overview is not None
    yield Check(
        name="workspace",
        status="ok",
        detail=f"{overview.workspace.name}, as {overview.caller.name} ({overview.caller.role}). "
        f"Records: {overview.records:,}. Open conflicts: {overview.open_conflicts:,}.",
    )
    if len(overview.authors) == 1 and overview.records > 1:
        yield Check(
            name="authors",
            status="warning",
            detail=f"Every record is by {overview.authors[0].agent_name}. Subagents that share an identity "
            "share authorship, so none is credited for another's use of its work. "
            "Give each its own key or, on the local store, run: teamlore connect claude-code --subagents",
        )


def check_model(settings: Settings) -> Check:
    """Loads the embedding model, downloading it if need be, and embeds a sentence."""
    source = model_source(settings.embedding_model)
    if (embedder := source.get(None)) is None:
        return Check(name="model", status="warning", detail=f"{source.why_not} Recall matches by words only.")
    dimensions = len(embedder.embed_query("Is the model working?"))
    return Check(name="model", status="ok", detail=f"{source.name} runs here, with {dimensions} dimensions.")
