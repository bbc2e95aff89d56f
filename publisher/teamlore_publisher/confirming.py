"""One round of asking providers about pending reports. It needs no chain package."""

import logging
import threading
import time
from collections import Counter, deque
from contextlib import ExitStack, closing
from queue import Empty, SimpleQueue

from teamlore.confirmations import Confirmations, Question
from teamlore.contract.spend import CONFIRMED, PENDING, REJECTED, ConfirmationRound
from teamlore.errors import TeamloreError
from teamlore.installation import Installation
from teamlore.ledger.providers import Answer, Trouble
from teamlore.settings import Settings
from teamlore_publisher.providers import PROVIDERS, Provider

_AT_ONCE = 8
_TOO_SLOW = Trouble("The provider did not answer in time. If it lasts, check the publisher's network.")

_log = logging.getLogger(__name__)


def confirm(installation: Installation, *, seconds: float = 20, timeout: float = 10) -> ConfirmationRound:
    """Ask until nothing is due or `seconds` have passed, then wait up to `timeout` for the last answers.

    A provider's failures are recorded, not raised. It raises only if the store cannot be read, or
    TEAMLORE_REWARD_MAX_AGE_DAYS is wrong.
    """
    start, confirmations, outcomes = time.monotonic(), Confirmations(installation), Counter[str]()

    # 1. Reject what is too old, in a part of the time only.
    overdue = deque(confirmations.overdue())
    while overdue and time.monotonic() < start + seconds / 4:
        workspace_id = overdue.popleft()
        if count := confirmations.expire(workspace_id):
            outcomes[REJECTED] += count
            overdue.append(workspace_id)

    # 2. Keys take turns, one report each, so a workspace's share does not depend on how many it has.
    turns = deque(confirmations.keys())
    with closing(_Asking(installation.settings, timeout)) as asking:
        while True:
            while turns and len(asking) < _AT_ONCE and time.monotonic() < start + seconds:
                if question := confirmations.question(*turns.popleft()):
                    asking.begin(question)
            if not asking:
                break
            question, answer = asking.next_answer()
            status = confirmations.record(question, answer)
            if status:
                outcomes[status] += 1
            if isinstance(answer, Trouble):
                _log.warning("Spend in %s waits. %s", question.workspace_id, answer.reason)
            elif status:
                turns.append((question.workspace_id, question.provider))
    return ConfirmationRound(
        confirmed=outcomes[CONFIRMED], rejected=outcomes[REJECTED], deferred=outcomes[PENDING]
    )


class _Asking:
    """Requests on threads, which never touch the store and can be left behind.

    A client's time-outs are for each read, so alone they bound neither a name's look-up nor a trickle.
    """

    def __init__(self, settings: Settings, timeout: float) -> None:
        self._settings, self._timeout = settings, timeout
        self._providers: dict[str, Provider] = {}
        self._opened = ExitStack()
        self._deadlines: dict[Question, float] = {}
        self._answers: SimpleQueue[tuple[Question, Answer]] = SimpleQueue()

    def __len__(self) -> int:
        return len(self._deadlines)

    def begin(self, question: Question) -> None:
        try:
            provider = self._provider(question.provider)
        except TeamloreError as error:
            self._answers.put((question, Trouble(f"The operator must correct the publisher: {error}")))
        else:
            threading.Thread(target=self._ask, args=(provider, question), daemon=True).start()
        self._deadlines[question] = time.monotonic() + self._timeout

    def next_answer(self) -> tuple[Question, Answer]:
        while True:
            oldest, deadline = next(iter(self._deadlines.items()))
            try:
                question, answer = self._answers.get(timeout=max(deadline - time.monotonic(), 0))
            except Empty:
                question, answer = oldest, _TOO_SLOW
            if self._deadlines.pop(question, None) is not None:
                return question, answer

    def close(self) -> None:
        self._opened.close()

    def _provider(self, name: str) -> Provider:
        if name not in self._providers:
            provider = PROVIDERS[name](self._settings, self._timeout)
            self._providers[name] = self._opened.enter_context(closing(provider))
        return self._providers[name]

    def _ask(self, provider: Provider, question: Question) -> None:
        try:
            answer = provider.look_up(question.key, question.generation_id)
        except Exception as error:  # Its text or its traceback could hold the key.
            answer = Trouble(f"Asking failed unexpectedly ({type(error).__name__}). Please report it.")
        self._answers.put((question, answer))
