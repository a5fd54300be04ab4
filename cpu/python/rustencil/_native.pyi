"""The compiled part. An array is lent to it as a DLPack capsule, or as an object with the buffer protocol.

Bare bytes of a GPU are lent as a tuple: its number, their address, their count, and what keeps them.
"""

from collections.abc import Callable
from typing import Self, final

from ._kinds import Device
from ._requests import Request
from ._stepper import Simulation

__all__ = ["VERSION", "Filter", "Overlap", "Stepper", "main", "synchronize"]

VERSION: str

class Overlap(ValueError): ...

def main(words: list[str]) -> int: ...
def synchronize(array: object, stream: int) -> None: ...

@final
class Filter:
    def __new__(cls, request: Request) -> Self: ...
    def run(
        self,
        source: object,
        target: object,
        stream: int,
        waits: bool,
        allocate: Callable[[int, Device], object],
        device: Device,
    ) -> None: ...

@final
class Stepper:
    def __new__(cls, simulation: Simulation, field: object, stream: int, owner: object) -> Self: ...
    def facts(self) -> tuple[int, float, str]: ...
    def advance(self, steps: int) -> None: ...
    def settle(self, tolerance: float, most_steps: int) -> None: ...
    def check(self) -> None: ...
    def read(self, target: object) -> None: ...
    def write(self, source: object) -> None: ...
    def set_source(self, source: object) -> None: ...
