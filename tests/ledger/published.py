"""What a ledger would publish."""

from teamlore_rewards.addresses import hash_text
from teamlore_rewards.inputs import Inputs
from teamlore_rewards.replay import Replay


def line_of(books):
    """Every distribution's inputs, oldest first."""
    line, root = [], books.treasury.build().root
    while root:
        line.insert(0, books.treasury.inputs(hash_text(root)))
        previous = Inputs.decode(line[0]).previous
        root = previous and previous.root
    return line


def totals(books):
    """As an outsider computes them."""
    replay = Replay()
    return [replay.apply(inputs) for inputs in line_of(books)][-1].tree.totals()
