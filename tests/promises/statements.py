"""Signatures and typed records as statements that an addition leaves true and a break does not."""

import inspect

import msgspec
from msgspec import inspect as types


def of_signature(name, function):
    """Describe how a function or a class may be called."""
    parameters = inspect.signature(function).parameters.values()
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    yield f"{name} requires ({', '.join(each.name for each in named if each.default is each.empty)})"
    for position, each in enumerate(named, 1):
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{name}: argument {position} is {each.name}"
        if each.kind is not each.POSITIONAL_ONLY:
            default = "" if each.default is each.empty else f"={_default(each.default)}"
            yield f"{name} takes {each.name}{default}"


def of_table(path, kind):
    """Describe what dagtui reads, such as settings. A key may come to accept more than it did."""
    match kind:
        case types.StructType():
            required = ", ".join(field.encode_name for field in kind.fields if field.required)
            yield f"{path or 'the file'} requires ({required})"
            for field in kind.fields:
                key = f"{path}.{field.encode_name}".lstrip(".")
                yield from of_table(key, field.type)
                if not field.required and not isinstance(field.type, types.StructType):
                    default = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
                    yield f"{key} defaults to {msgspec.json.encode(default).decode()}"
        case types.UnionType():
            for member in kind.types:
                yield from of_table(path, member)
        case types.Metadata():
            yield from of_table(path, kind.type)
        case types.DictType():
            yield from of_table(f"{path}.*", kind.value_type)
        case types.CollectionType():
            yield from of_table(f"{path}[]", kind.item_type)
        case types.EnumType():
            yield from (f"{path} accepts {member.value!r}" for member in kind.cls)
        case types.LiteralType():
            yield from (f"{path} accepts {value!r}" for value in kind.values)
        case _:
            yield f"{path} accepts {_type_name(kind)}"


def of_fields(kind, described):
    """Describe what dagtui writes, such as events, and the records inside. A field's type may not widen."""
    match kind:
        case types.StructType() if kind.cls not in described:
            described.add(kind.cls)
            name = kind.cls.__name__
            if kind.tag not in (None, name):
                yield f"{name} is written with {kind.tag_field} {kind.tag!r}"
            for field in kind.fields:
                yield f"{name}.{field.name} is written as {field.encode_name}: {_type_name(field.type)}"
                yield from of_fields(field.type, described)
        case types.CollectionType():
            yield from of_fields(kind.item_type, described)


def _type_name(kind):
    match kind:
        case types.StructType() | types.EnumType():
            return kind.cls.__name__
        case types.Metadata():
            return _type_name(kind.type)
        case types.UnionType():
            return " or ".join(sorted(map(_type_name, kind.types)))
        case types.CollectionType():
            return f"list of {_type_name(kind.item_type)}"
        case types.DictType():
            return f"table of {_type_name(kind.value_type)}"
        case types.LiteralType():
            return " or ".join(map(repr, kind.values))
    limits = {name: value for name, value in msgspec.structs.asdict(kind).items() if value is not None}
    name = type(kind).__name__.removesuffix("Type").lower()
    return ", ".join([name, *(f"{limit} {value}" for limit, value in limits.items())])


def _default(value):
    """A record is only named, since its `repr` changes when it gains a field."""
    return f"{type(value).__name__}()" if isinstance(value, msgspec.Struct) else repr(value)
