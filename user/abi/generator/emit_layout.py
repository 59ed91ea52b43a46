"""Writes layout.gen.h: the numbers, offsets and constants that analysis reads calls with."""

from collections.abc import Iterator

from .model import Abi, Kind, Struct


def offsets(prefix: str, struct: Struct, base: int = 0) -> Iterator[tuple[str, int]]:
    for field in sorted(struct.fields, key=lambda field: field.offset):
        if field.kind not in (Kind.POINTED_ARRAY, Kind.BYTES):
            yield f"{prefix}_{field.name}", base + field.offset
        if field.struct:
            yield from offsets(f"{prefix}_{field.name}", field.struct, base + field.offset)


def element_structs(struct: Struct) -> Iterator[Struct]:
    for field in struct.fields:
        if field.struct:
            yield from element_structs(field.struct)
        if field.element and field.element.struct:
            yield field.element.struct


def emit_layout(abi: Abi) -> list[str]:
    lines = ["#ifndef KFDPROF_ABI_LAYOUT_GEN_H", "#define KFDPROF_ABI_LAYOUT_GEN_H", "", "enum {"]
    lines += [f"    ABI_NR_{ioctl.name} = {ioctl.number:#04x}," for ioctl in abi.ioctls]
    lines += ["};", ""]

    arguments = {ioctl.name: ioctl.struct for ioctl in abi.ioctls if ioctl.struct}
    elements = {
        element.name.removeprefix("kfd_").removeprefix("ioctl_").upper(): element
        for struct in arguments.values()
        for element in element_structs(struct)
    }
    for name, struct in (arguments | elements).items():
        lines += [f"/* struct {struct.name} */", "enum {"]
        lines += [f"    {field} = {offset}," for field, offset in dict(offsets(f"ABI_{name}", struct)).items()]
        lines += [f"    ABI_SIZEOF_{name} = {struct.size},", "};", ""]

    lines += [f"#define ABI_{name} {value:#x}{'ULL' if value >> 32 else 'U'}" for name, value in abi.constants.items()]
    return lines + ["", "#endif"]
