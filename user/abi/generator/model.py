"""The ABI as the tables describe it. These types mirror those of tables.h and plan.h."""

from __future__ import annotations

import enum
from dataclasses import dataclass

# A field is valid for a set of its struct's tag values, one bit each. The top bit stands for every larger value.
LAST_CASE = 31
EVERY_CASE = 0xFFFFFFFF

Names = tuple[tuple[str, int], ...]


class Refusal(Exception):
    """The inputs cannot give sound tables. The message says what to change."""


class Direction(enum.IntFlag):
    IN = 1
    OUT = 2
    BOTH = 3


class Kind(enum.Enum):
    NUMBER = "number"
    SIGNED = "signed"
    COUNTER = "counter"
    HEX = "hex"
    ID = "id"
    SIZE = "size"
    GPU = "gpu"
    HANDLE = "handle"
    MMAP_OFFSET = "mmap_offset"
    TIMEOUT = "timeout"
    PERCENTAGE = "percentage"
    PAGE_ORDER = "page_order"
    FILE_FLAGS = "file_flags"
    PAD = "pad"
    SECRET = "secret"
    # The generator chooses the rest; an annotation cannot name them.
    ENUM = "(enum)"
    FLAGS = "(flags)"
    POINTER = "(pointer)"
    BYTES = "(bytes)"
    STRUCT = "(struct)"
    INLINE_ARRAY = "(inline array)"
    POINTED_ARRAY = "(pointed array)"


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    offset: int
    size: int
    direction: Direction = Direction.IN
    cases: int = EVERY_CASE
    quiet: bool = False
    names: Names = ()
    struct: Struct | None = None
    element: Field | None = None
    count_offset: int = 0
    count_shift: int = 0
    stride_offset: int | None = None


@dataclass(frozen=True)
class Struct:
    name: str
    size: int
    fields: tuple[Field, ...]
    tag_offset: int | None
    is_event: bool
    is_pair: bool

    @property
    def has_secret(self) -> bool:
        return any(field.kind == Kind.SECRET or field.struct and field.struct.has_secret for field in self.fields)


@dataclass(frozen=True)
class Rule:
    pointer_offset: int
    count_offset: int
    stride: int
    stride_offset: int | None
    tag_offset: int | None
    tag: int
    count_shift: int
    direction: Direction


@dataclass(frozen=True)
class ExceptionRule:
    result: int
    key_min: int
    result_offset: int
    key_offset: int
    mark_offsets: tuple[int, ...]


@dataclass(frozen=True)
class Plan:
    send: bool
    wait: bool
    copy_at_exit: bool
    gpu_offset: int | None
    exception: ExceptionRule | None
    rules: tuple[Rule, ...]


@dataclass(frozen=True)
class Ioctl:
    name: str
    cmd: int
    groups: tuple[str, ...]
    out_of_tree: bool
    struct: Struct | None
    plan: Plan

    @property
    def number(self) -> int:
        return self.cmd & 0xFF


@dataclass(frozen=True)
class Abi:
    version: str
    ioctls: tuple[Ioctl, ...]
    constants: dict[str, int]
