"""What a product's process does first: it gives up what its scenario denies it."""

import ctypes
import json
import os
import pkgutil
import resource
import sys
from dataclasses import dataclass

_CAPABILITIES_VERSION = 0x20080522


@dataclass(frozen=True)
class Confinement:
    """`obeys_permissions` takes from root its right to ignore them. `clock` is a `Clock`'s file."""

    memory_bytes: int | None = None
    cpu_seconds: int | None = None
    file_bytes: int | None = None
    obeys_permissions: bool = False
    clock: str | None = None


def enter() -> None:
    """The arguments are a confinement as JSON, a program's name, and the program's own."""
    confinement, program, *arguments = sys.argv[1:]
    # Below the campaign, which must get the processor at the moment that it chose for a kill.
    os.nice(1)
    _confine(Confinement(**json.loads(confinement)))
    sys.exit(pkgutil.resolve_name(program)(arguments))


def _confine(confinement: Confinement) -> None:
    for kind, most in (
        (resource.RLIMIT_DATA, confinement.memory_bytes),
        (resource.RLIMIT_CPU, confinement.cpu_seconds),
        (resource.RLIMIT_FSIZE, confinement.file_bytes),
        (resource.RLIMIT_CORE, 0),
    ):
        if most is not None:
            resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))
    libc = ctypes.CDLL(None, use_errno=True)
    if confinement.clock and libc.follow_shift(os.fsencode(confinement.clock)):
        raise OSError(ctypes.get_errno(), "The clock cannot be shifted")
    if confinement.obeys_permissions:
        header, nothing = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)()
        if libc.capset(header, nothing):
            raise OSError(ctypes.get_errno(), "Capabilities cannot be given up")
