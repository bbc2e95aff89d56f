"""The public interface as a text file, and what would break a program that was written against it.

An interface is subjects, each with members, each with traits. A trait is a promise and must stay, except
that `required` may go and must not come, and that `max=N` may grow.
"""

_HEADING = """\
# What releases of Teamlore have promised. `make interface` adds to it, and nothing is ever taken out.
# #N is a position, =WORD a value that is accepted, and `always` a field that is never left out.
"""


def to_text(interface):
    lines = []
    for subject, members in sorted(interface.items()):
        lines += ["", subject]
        lines += [
            f"    {name}: {' '.join(sorted(traits))}".rstrip() for name, traits in sorted(members.items())
        ]
    return _HEADING + "\n".join(lines) + "\n"


def from_text(text):
    interface = {}
    for line in text.splitlines():
        if line.startswith(" "):
            name, _, traits = line.strip().partition(":")
            next(reversed(interface.values()))[name] = set(traits.split())
        elif line and not line.startswith("#"):
            interface[line] = {}
    return interface


def broken(promised, present):
    """A sentence for each promise that `present` does not keep."""
    return [
        f"{subject}: {breach}"
        for subject, members in promised.items()
        for breach in (_breaches(members, present[subject]) if subject in present else ["it is gone"])
    ]


def _breaches(promised, present):
    for name, traits in promised.items():
        if name not in present:
            yield f"{name} is gone"
        elif lost := {t for t in traits - present[name] if t != "required" and not t.startswith("max=")}:
            yield f"{name} is no longer {' '.join(sorted(lost))}"
        elif _most(present[name]) < _most(traits):
            yield f"{name} takes at most {_most(present[name])}"
    for name, traits in present.items():
        if "required" in traits - promised.get(name, set()):
            yield f"{name} has become required"


def _most(traits):
    return next((float(trait[4:]) for trait in traits if trait.startswith("max=")), float("inf"))
