"""Compares proto/ray with the descriptors of the installed Ray."""

import importlib
import pkgutil
import subprocess

import pytest
import ray.core.generated
from google.protobuf import descriptor_pb2, descriptor_pool

from harness import RAY_VERSION, ROOT

Field = descriptor_pb2.FieldDescriptorProto

# What the oldest supported Ray lacks or declares differently. A name covers all below it.
DIFFERENT_IN_OLDEST = tuple(
    line.split()[0]
    for path in (ROOT / "proto").rglob("*.differences")
    for line in path.read_text().splitlines()
    if line and not line.startswith("#")
)


@pytest.fixture(scope="module")
def theirs():
    for module in pkgutil.iter_modules(ray.core.generated.__path__):
        if module.name.endswith("_pb2"):
            importlib.import_module(f"ray.core.generated.{module.name}")
    return descriptor_pool.Default()


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    out = tmp_path_factory.mktemp("proto") / "descriptors"
    folder = ROOT / "proto"
    sources = [path.relative_to(folder) for path in (folder / "ray").rglob("*.proto")]
    subprocess.run(["protoc", f"--descriptor_set_out={out}", *sources], cwd=folder, check=True)
    return descriptor_pb2.FileDescriptorSet.FromString(out.read_bytes()).file


def declarations(scope, messages, enums):
    """Yields (full name of the field or enum value, what must be the same about it)."""
    for enum in enums:
        for value in enum.value:
            yield f"{scope}.{enum.name}.{value.name}", value.number
    for message in messages:
        name = f"{scope}.{message.name}"
        for field in message.field:
            kind = Field.TYPE_BYTES if field.type == Field.TYPE_STRING else field.type
            yield f"{name}.{field.name}", (field.number, kind, field.label, field.type_name)
        yield from declarations(name, message.nested_type, message.enum_type)


def their_declaration(pool, name):
    try:
        source = pool.FindFileContainingSymbol(name.rpartition(".")[0]).serialized_pb
    except KeyError:
        return None
    file = descriptor_pb2.FileDescriptorProto.FromString(source)
    return dict(declarations(file.package, file.message_type, file.enum_type)).get(name)


def test_every_name_number_and_type_is_rays(ours, theirs):
    declared = dict(
        pair
        for file in ours
        for pair in declarations(file.package, file.message_type, file.enum_type)
    )
    different = [
        name for name, value in declared.items() if their_declaration(theirs, name) != value
    ]
    if RAY_VERSION == (2, 54):
        different = [name for name in different if not name.startswith(DIFFERENT_IN_OLDEST)]
    assert len(declared) > 200
    assert different == []


def test_we_know_every_enum_value(ours, theirs):
    unknown = [
        value.name
        for file in ours
        for enum in file.enum_type
        if not f"{file.package}.{enum.name}".startswith(DIFFERENT_IN_OLDEST)
        or RAY_VERSION > (2, 54)
        for value in theirs.FindEnumTypeByName(f"{file.package}.{enum.name}").values
        if value.number not in {known.number for known in enum.value}
    ]
    assert unknown == []
