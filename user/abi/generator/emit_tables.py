"""Writes tables.gen.c: the instances of the types in tables.h and plan.h."""

from .header import IOCTL_PREFIX
from .model import EVERY_CASE, Abi, Field, Ioctl, Names, Plan, Rule, Struct

NUMBERS = 256


def initializer(**members: object) -> str:
    """Members that are zero or empty are left out."""
    return "{" + ", ".join(f".{name} = {value}" for name, value in members.items() if value) + "}"


def offset_or_none(offset: int | None) -> int | str:
    return "PLAN_NONE" if offset is None else offset


def block(items: list[str]) -> str:
    return "{\n" + "".join(f"    {item},\n" for item in items) + "}"


def rule_initializer(rule: Rule) -> str:
    return initializer(
        pointer_offset=rule.pointer_offset,
        count_offset=rule.count_offset,
        stride=rule.stride,
        stride_offset=offset_or_none(rule.stride_offset),
        tag_offset=offset_or_none(rule.tag_offset),
        count_shift=rule.count_shift,
        direction=f"PLAN_ARRAY_{rule.direction.name}",
        tag=rule.tag,
    )


def plan_initializer(plan: Plan) -> str:
    flags = {
        "PLAN_SEND": plan.send,
        "PLAN_WAIT": plan.wait,
        "PLAN_EXCEPTIONS": plan.exception,
        "PLAN_COPY_AT_EXIT": plan.copy_at_exit,
    }
    return initializer(
        flags=" | ".join(name for name, wanted in flags.items() if wanted),
        array_count=len(plan.rules),
        gpu_offset=offset_or_none(plan.gpu_offset),
        exception=plan.exception
        and initializer(
            result=plan.exception.result,
            key_min=hex(plan.exception.key_min),
            result_offset=plan.exception.result_offset,
            key_offset=plan.exception.key_offset,
            mark_offsets="{" + ", ".join(map(str, plan.exception.mark_offsets)) + "}",
        ),
        arrays=plan.rules and block([rule_initializer(rule) for rule in plan.rules]),
    )


class Writer:
    """Defines each distinct constant once, before whatever points to it."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.symbols: dict[tuple[str, str], str] = {}

    def define(self, ctype: str, hint: str, body: str, brackets: str = "") -> str:
        if (ctype, body) not in self.symbols:
            symbol = hint
            while symbol in self.symbols.values():
                symbol += "_x"
            self.symbols[ctype, body] = symbol
            self.lines += [f"static const struct {ctype} {symbol}{brackets} = {body};", ""]
        return self.symbols[ctype, body]

    def names(self, hint: str, names: Names) -> str:
        rows = [f'{{"{name}", {value:#x}}}' for name, value in names]
        return self.define("abi_constant", f"{hint}_names", block(rows + ["{0}"]), "[]")

    def field(self, owner: str, field: Field) -> str:
        hint = f"{owner}_{field.name or 'element'}"
        return initializer(
            name=f'"{field.name}"',
            name_size=len(field.name),
            kind=f"ABI_KIND_{field.kind.name}",
            direction=f"ABI_{field.direction.name}",
            offset=field.offset,
            size=field.size,
            cases="ABI_EVERY_CASE" if field.cases == EVERY_CASE else hex(field.cases),
            quiet=field.quiet and "true",
            names=field.names and self.names(hint, field.names),
            nested=field.struct and self.struct(field.struct),
            element=field.element and "&" + self.define("abi_field", hint, self.field(hint, field.element)),
            count_offset=field.count_offset,
            count_shift=field.count_shift,
        )

    def struct(self, struct: Struct) -> str:
        hint = struct.name.removeprefix("kfd_").removeprefix("ioctl_")
        fields = self.define("abi_field", f"{hint}_fields", block([self.field(hint, f) for f in struct.fields]), "[]")
        body = initializer(
            name=f'"{struct.name}"',
            fields=fields,
            field_count=len(struct.fields),
            size=struct.size,
            tag_offset=offset_or_none(struct.tag_offset),
            is_event=struct.is_event and "true",
            is_pair=struct.is_pair and "true",
        )
        return "&" + self.define("abi_struct", hint, body)

    def ioctl(self, ioctl: Ioctl) -> str:
        return initializer(
            name=f'"{IOCTL_PREFIX}{ioctl.name}"',
            cmd=f"{ioctl.cmd:#010x}",
            groups=" | ".join(f"ABI_GROUP_{group.upper()}" for group in ioctl.groups),
            out_of_tree=ioctl.out_of_tree and "true",
            has_secret=ioctl.struct and ioctl.struct.has_secret and "true",
            arguments=ioctl.struct and self.struct(ioctl.struct),
            plan="&" + self.define("plan", f"plan_{ioctl.name.lower()}", plan_initializer(ioctl.plan)),
        )


def emit_tables(abi: Abi) -> list[str]:
    writer = Writer()
    unknown = writer.define("plan", "plan_unknown", plan_initializer(Plan(True, False, False, None, None, ())))
    rows = [initializer(name=f'"UNKNOWN_{number:#04x}"', plan=f"&{unknown}") for number in range(NUMBERS)]
    for ioctl in abi.ioctls:
        rows[ioctl.number] = writer.ioctl(ioctl)
    return [
        '#include "abi/tables.h"',
        "",
        *writer.lines,
        f'const char abi_tables_version[] = "{abi.version}";',
        "",
        f"const struct abi_ioctl abi_ioctls[PLAN_NUMBERS] = {block(rows)};",
    ]
