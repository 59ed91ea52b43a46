"""Works out what the probes must copy for an ioctl, from the fields that the decoder will show."""

from collections import Counter
from collections.abc import Iterator

from .annotations import Table
from .header import Header
from .layout import Record
from .model import EVERY_CASE, LAST_CASE, Direction, ExceptionRule, Kind, Plan, Refusal, Rule, Struct

# PLAN_MAX_MATCHES. The compiler checks PLAN_MAX_ARRAYS, and the unit tests check both.
MAX_MATCHES = 2


def find_rules(struct: Struct, base: int = 0, tag_offset: int | None = None, cases: int = 1) -> Iterator[Rule]:
    for field in struct.fields:
        own_offset, own_cases = tag_offset, cases
        if field.cases != EVERY_CASE and struct.tag_offset is not None:
            own_offset, own_cases = base + struct.tag_offset, field.cases
        if field.struct:
            yield from find_rules(field.struct, base + field.offset, own_offset, own_cases)
        if field.kind != Kind.POINTED_ARRAY or not field.element:
            continue
        if own_cases >> LAST_CASE:
            raise Refusal(f"{struct.name}: the array {field.name} needs `when`, as its other alternatives have it")
        for tag in range(LAST_CASE):
            if own_cases >> tag & 1:
                yield Rule(
                    pointer_offset=base + field.offset,
                    count_offset=base + field.count_offset,
                    stride=field.element.size if field.stride_offset is None else 0,
                    stride_offset=None if field.stride_offset is None else base + field.stride_offset,
                    tag_offset=own_offset,
                    tag=tag,
                    count_shift=field.count_shift,
                    direction=field.direction,
                )


def check_rules(struct: Struct, rules: tuple[Rule, ...]) -> None:
    for tag in {rule.tag for rule in rules}:
        matches = Counter(rule.direction for rule in rules if rule.tag_offset is None or rule.tag == tag)
        if matches.total() > MAX_MATCHES or matches[Direction.BOTH] > 1:
            raise Refusal(f"{struct.name}: the probes copy {MAX_MATCHES} arrays of a call at most, one of them inout")


def check_inputs_remain(struct: Struct, wait: bool) -> None:
    """The driver changes a wait's timeout only when the wait will be restarted, which the probes can see."""
    for field in struct.fields:
        if field.struct:
            check_inputs_remain(field.struct, wait)
        is_exempt = field.kind == Kind.POINTED_ARRAY or (wait and field.kind == Kind.TIMEOUT)
        if field.direction == Direction.BOTH and not is_exempt:
            raise Refusal(f"{struct.name}: the driver overwrites {field.name}, so copy_at_exit would lose an input")


def find_gpu(struct: Struct) -> int | None:
    """The gpu_id that the caller names, or else the one in the upper half of its handle."""
    for kind, shift in ((Kind.GPU, 0), (Kind.HANDLE, 4)):
        for field in struct.fields:
            if field.kind == kind and field.direction == Direction.IN and field.cases == EVERY_CASE:
                return field.offset + shift
    return None


def find_exception(note: Table, header: Header, record: Record, struct: Struct) -> ExceptionRule:
    elements = [field.element.struct for field in struct.fields if field.element and field.element.struct]
    result = note.need("result")
    if not elements or result not in header.constants:
        raise Refusal(f"stale annotation: {note.path} needs an array of structs and the constant {result}")
    element = header.structs[elements[0].name]
    return ExceptionRule(
        result=header.constants[result],
        key_min=note.get("key_min", 0),
        result_offset=record.offset_of(note.need("result_field")),
        key_offset=element.offset_of(note.need("key")),
        mark_offsets=tuple(element.offset_of(path) for path in note.words("marks")),
    )


def make_plan(note: Table, header: Header, struct: Struct | None) -> Plan:
    send, wait = note.get("send", False), note.get("wait", False)
    if not struct:
        return Plan(send, wait, False, None, None, ())
    rules = tuple(find_rules(struct))
    check_rules(struct, rules)
    exception = None
    if "exception" in note:
        exception = find_exception(note.table("exception"), header, header.structs[struct.name], struct)
    copy_at_exit = note.get("copy_at_exit", False)
    if copy_at_exit:
        check_inputs_remain(struct, wait)
    return Plan(send, wait, copy_at_exit, find_gpu(struct), exception, rules)
