"""A fitted model's state as named plain arrays, and back.

The type hints in our code say what is stored and what is built from it. The arrays hold only numbers and text: they
never name a class, and nothing is pickled. A state may be made of arrays, numbers, text, slices, config sections, and
dataclasses, lists, tuples, mappings by text and unions of these. Of a subclass, only the declared class's fields are
stored. An array's name is the path to it, such as `members.0.blup.dual`, so renaming a field changes the format.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from threshline.arrays import Array, Flags, Floats, Integers, Names

T = TypeVar("T")
Hint = Any  # a class, or an annotation such as `list[float] | None`
Parts = Mapping[str, Mapping[str, Array]]  # the arrays of several states, by their names

_ARRAYS = (Array, Floats, Integers, Flags, Names)
_SCALARS = (bool, int, float, str)
_UNIONS, _MAPPINGS, _SEQUENCES = (Union, UnionType), (dict, Mapping), (list, tuple, Sequence)


def to_arrays(state: object, kind: type, without: Collection[type] = ()) -> dict[str, Array]:
    """The arrays of a `kind`, leaving out every part that is of a type in `without`."""

    def store(value: Any, hint: Hint, path: str) -> Iterator[tuple[str, Array]]:
        origin, arguments = get_origin(hint), get_args(hint)
        if hint is NoneType or hint in without:
            return
        if hint in _ARRAYS:
            yield path, np.asarray(value)
        elif hint in _SCALARS:
            yield path, np.asarray(hint(value))
        elif hint is slice:
            yield path, np.array([value.start, value.stop], dtype=int)
        elif origin in _UNIONS:
            option = [isinstance(value, _class_of(argument)) for argument in arguments].index(True)
            yield _join(path, "option"), np.asarray(option)
            yield from store(value, arguments[option], _join(path, "value"))
        elif origin in _MAPPINGS:
            yield _join(path, "keys"), np.array(list(value), dtype=str)
            for index, item in enumerate(value.values()):
                yield from store(item, arguments[1], _join(path, index))
        elif origin in _SEQUENCES:
            yield _join(path, "length"), np.asarray(len(value))
            for index, item in enumerate(value):
                yield from store(item, _item_hint(hint, index), _join(path, index))
        elif is_dataclass(hint):
            for name, own in _field_hints(hint).items():
                yield from store(getattr(value, name), own, _join(path, name))
        elif isinstance(value, msgspec.Struct):
            yield path, np.asarray(msgspec.json.encode(value).decode())
        else:
            raise TypeError(f"`{path}` is declared as {hint}, which a state cannot hold")

    return dict(store(state, kind, ""))


def from_arrays(arrays: Mapping[str, Array], kind: type[T], given: Mapping[type, object]) -> T:
    """The reverse of `to_arrays`; `given` has the value for each type that was left out."""
    try:
        return _load(arrays, given, kind, "")  # type: ignore[return-value]
    except (LookupError, TypeError, msgspec.DecodeError) as error:
        raise ValueError(f"a part of the state is missing or damaged: {error}") from error


def _load(arrays: Mapping[str, Array], given: Mapping[type, object], hint: Hint, path: str) -> object:
    """Not nested in `from_arrays`: an inner function that calls itself is a cycle, and would hold on to the arrays."""
    load = partial(_load, arrays, given)
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is NoneType or hint in given:
        return given.get(hint)
    if hint in _ARRAYS:
        return arrays[path]
    if hint in _SCALARS:
        return hint(arrays[path].item())
    if hint is slice:
        return slice(*arrays[path].tolist())
    if origin in _UNIONS:
        return load(arguments[arrays[_join(path, "option")].item()], _join(path, "value"))
    if origin in _MAPPINGS:
        keys = arrays[_join(path, "keys")].tolist()
        return {key: load(arguments[1], _join(path, index)) for index, key in enumerate(keys)}
    if origin in _SEQUENCES:
        length = arrays[_join(path, "length")].item()
        items = [load(_item_hint(hint, index), _join(path, index)) for index in range(length)]
        return tuple(items) if origin is tuple else items
    if isinstance(hint, type) and is_dataclass(hint):
        return hint(**{name: load(own, _join(path, name)) for name, own in _field_hints(hint).items()})
    return msgspec.json.decode(arrays[path].item(), type=hint)


def _join(path: str, name: str | int) -> str:
    return f"{path}.{name}" if path else str(name)


def _class_of(hint: Hint) -> Hint:
    """What `isinstance` can ask of a value with this hint."""
    return np.ndarray if hint in _ARRAYS else get_origin(hint) or hint


def _item_hint(hint: Hint, index: int) -> Hint:
    """The hint of a sequence's item. Only in a tuple of fixed length does each have its own."""
    arguments = get_args(hint)
    return arguments[index] if get_origin(hint) is tuple and ... not in arguments else arguments[0]


def _field_hints(kind: Hint) -> dict[str, Hint]:
    """The hints of the fields that a dataclass is built from."""
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind) if field.init}
