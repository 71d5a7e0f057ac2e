"""The kinds of requirement that can be made of one of Ray's modules, classes or functions.

Each function here returns a Requirement. That takes Ray's object and yields what is wrong with it,
as phrases that follow the object's name in a sentence.
"""

from __future__ import annotations

import ast
import functools
import inspect
import mmap
import textwrap
from collections.abc import Callable, Collection, Iterator
from typing import Any

Requirement = Callable[[Any], Iterator[str]]


@functools.cache
def _syntax_nodes(thing: Any) -> list[ast.AST]:
    return list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(thing)))))


def _attributes_used(thing: Any, owners: Collection[str], use: type[ast.expr_context]) -> set[str]:
    """The attributes of the expressions `owners` that the source of `thing` loads or stores."""
    return {
        node.attr
        for node in _syntax_nodes(thing)
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, use)
        and ast.unparse(node.value) in owners
    }


def equals(needed: object) -> Requirement:
    def check(value: Any) -> Iterator[str]:
        if value != needed:
            yield f"is {value!r} and not {needed!r}"

    return check


def returns(needed: object, *args: object) -> Requirement:
    """For a function with no side effects."""

    def check(function: Any) -> Iterator[str]:
        if (value := function(*args)) != needed:
            yield f"returns {value!r} and not {needed!r}"

    return check


def accepts(*positional: str, keywords: Collection[str] = (), partly: bool = False) -> Requirement:
    """A call with these arguments fits. With `partly`, the caller passes further ones."""

    def check(function: Any) -> Iterator[str]:
        signature = inspect.signature(function)
        bind = signature.bind_partial if partly else signature.bind
        try:
            bind(*positional, **dict.fromkeys(keywords))
        except TypeError as error:
            yield f"has other parameters ({error})"

    return check


def is_async() -> Requirement:
    def check(function: Any) -> Iterator[str]:
        if not inspect.iscoroutinefunction(function):
            yield "is not a coroutine function"

    return check


def has(*names: str) -> Requirement:
    """Instances of the class have these attributes, from the class or from one of its methods."""

    def check(cls: Any) -> Iterator[str]:
        for name in names:
            if not hasattr(cls, name) and not any(
                name in _attributes_used(base, ["self"], ast.Store)
                for base in cls.__mro__
                if base.__module__.startswith("ray.")
            ):
                yield f"has no attribute {name}"

    return check


def calls(*names: str) -> Requirement:
    """The source calls these expressions, so that a replacement of one takes effect."""

    def check(thing: Any) -> Iterator[str]:
        called = {ast.unparse(n.func) for n in _syntax_nodes(thing) if isinstance(n, ast.Call)}
        yield from (f"does not call {name}" for name in names if name not in called)

    return check


def has_strings(*texts: str) -> Requirement:
    """Each text is a string literal in the source, or the start of one that is a flag and value."""

    def check(thing: Any) -> Iterator[str]:
        literals = {
            "".join(node.value.partition("=")[:2])
            for node in _syntax_nodes(thing)
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
        }
        yield from (f"does not use {text}" for text in texts if text not in literals)

    return check


def reads_only(provided: Collection[str], *, of: Collection[str]) -> Requirement:
    """The source needs no more of the expressions `of` than our substitute for them provides."""

    def check(thing: Any) -> Iterator[str]:
        for name in sorted(_attributes_used(thing, of, ast.Load) - set(provided)):
            yield f"needs an attribute {name} of its agent"

    return check


def has_constants(suffix: str, needed: set[str]) -> Requirement:
    """The module's constants whose names end in `suffix` have these values and no others."""

    def check(module: Any) -> Iterator[str]:
        values = {value for name, value in vars(module).items() if name.endswith(suffix)}
        yield from (f"has no *{suffix} of {value!r}" for value in sorted(needed - values))
        yield from (f"has a new *{suffix} of {value!r}" for value in sorted(values - needed))

    return check


def knows_settings(*names: str) -> Requirement:
    """For the path of one of Ray's programs, which aborts on a system config name it does not know.

    Ray offers no list of the names. But each is also an environment variable, RAY_NAME, and so is
    a C string in the program.
    """

    def check(path: Any) -> Iterator[str]:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as program:
            for name in names:
                if program.find(f"RAY_{name}\0".encode()) < 0:
                    yield f"has no system config {name}"

    return check
