"""Frozen dataclasses that are quick to define. Python compiles each method of each class at start-up."""

from dataclasses import FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """As `dataclass(frozen=True)`, in a fifth of the time: all classes share every method but `__init__`."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or one is made from the signature
    made: Any = dataclass(eq=False, repr=False)(cls)
    made.__eq__, made.__hash__, made.__repr__ = _equals, lambda it: hash(_key(it)), _repr
    made.__setattr__, made.__delattr__, made.__dataclass_params__.frozen = _set_once, _set_once, True
    return cls


def _set_once(it: Any, name: str, *value: object) -> None:
    if name in it.__dict__ or name not in it.__dataclass_fields__:
        raise FrozenInstanceError(f"cannot change the field {name!r}")
    (it.__dict__[name],) = value


def _key(it: Any) -> tuple[object, ...]:
    return tuple(getattr(it, each.name) for each in fields(it) if each.compare)


def _equals(it: Any, other: object) -> object:
    return it is other or _key(it) == _key(other) if type(other) is type(it) else NotImplemented


def _repr(it: Any) -> str:
    values = (f"{each.name}={getattr(it, each.name)!r}" for each in fields(it) if each.repr)
    return f"{type(it).__qualname__}({', '.join(values)})"
