from __future__ import annotations

import dataclasses
from collections.abc import KeysView, Mapping
from typing import Any, TypeVar

R = TypeVar("R", bound="Record")


@dataclasses.dataclass
class Record:
    """A result whose fields can be read as attributes or as keys, like Ray's own results."""

    @classmethod
    def from_json(cls: type[R], values: Mapping[str, Any]) -> R:
        """Ignores unknown keys, which a newer server may have added."""
        return cls(**{key: values[key] for key in cls.__dataclass_fields__ if key in values})

    def keys(self) -> KeysView[str]:
        return self.__dataclass_fields__.keys()

    def __contains__(self, key: object) -> bool:
        return key in self.keys()

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return getattr(self, key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def asdict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)
