"""Compares the protobuf declarations in the binary with those of the installed Ray."""

from __future__ import annotations

import importlib
import pkgutil
import subprocess
from collections.abc import Iterable, Iterator
from typing import Any

# The package has no type annotations.
_descriptors: Any = importlib.import_module("google.protobuf.descriptor_pb2")
_Field = _descriptors.FieldDescriptorProto

_GENERATED = "ray.core.generated"


def our_files(binary: str) -> list[Any]:
    """The FileDescriptorProtos that the binary was built with, apart from protobuf's own."""
    done = subprocess.run([binary, "wire-format"], capture_output=True, check=True, timeout=30)
    files = _descriptors.FileDescriptorSet.FromString(done.stdout).file
    return [file for file in files if file.package != "google.protobuf"]


def rays_files() -> list[Any]:
    """The FileDescriptorProtos of the installed Ray."""
    modules = pkgutil.iter_modules(importlib.import_module(_GENERATED).__path__)
    return [
        _descriptors.FileDescriptorProto.FromString(
            importlib.import_module(f"{_GENERATED}.{module.name}").DESCRIPTOR.serialized_pb
        )
        for module in modules
        if module.name.endswith("_pb2")
    ]


def mismatches(ours: Iterable[Any], rays: Iterable[Any]) -> list[str]:
    """A sentence for each field, enum value or method of ours that Ray lacks or declares otherwise.

    What only Ray declares is no mismatch, because readers skip it or show it as a number.
    """
    theirs = declarations(rays)
    return [
        f"{name} is `{theirs[name]}` and not `{needed}`" if name in theirs else f"{name} is missing"
        for name, needed in declarations(ours).items()
        if theirs.get(name) != needed
    ]


def declarations(files: Iterable[Any]) -> dict[str, str]:
    """Maps the full name of each field, enum value and method to all that the wire depends on."""
    found: dict[str, str] = {}
    for file in files:
        found.update(_in_scope(file.package, file.message_type, file.enum_type))
        for service in file.service:
            for method in service.method:
                found[f"{file.package}.{service.name}.{method.name}"] = _describe_method(method)
    return found


def _in_scope(scope: str, messages: Any, enums: Any) -> Iterator[tuple[str, str]]:
    for enum in enums:
        for value in enum.value:
            yield f"{scope}.{enum.name}.{value.name}", str(value.number)
    for message in messages:
        name = f"{scope}.{message.name}"
        for field in message.field:
            yield f"{name}.{field.name}", _describe_field(field)
        yield from _in_scope(name, message.nested_type, message.enum_type)


def _describe_field(field: Any) -> str:
    # The two are the same on the wire, and proto/ declares most of Ray's strings as bytes.
    kind = _Field.TYPE_BYTES if field.type == _Field.TYPE_STRING else field.type
    type_name = field.type_name[1:] or _Field.Type.Name(kind).removeprefix("TYPE_").lower()
    label = "repeated " if field.label == _Field.LABEL_REPEATED else ""
    return f"{label}{type_name} = {field.number}"


def _describe_method(method: Any) -> str:
    request = ("stream " if method.client_streaming else "") + method.input_type[1:]
    reply = ("stream " if method.server_streaming else "") + method.output_type[1:]
    return f"({request}) returns ({reply})"
