"""Validates the parts of a glTF's JSON that are read or changed, so that other modules can trust them.

The schema is written as Python values. A dict is an object, whose fields are optional unless their names end in "!",
and "*" matches any field. A list is an array of its one element. A string is an index into the top-level array of that
name. A set holds the allowed values.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
DRACO = "KHR_draco_mesh_compression"
COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
_LARGEST_FLOAT = 3.4e38


@dataclass(frozen=True)
class _Value:
    expected: str
    accepts: Callable[[Any], bool]


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _LARGEST_FLOAT


def _numbers(count: int) -> _Value:
    return _Value(f"{count} numbers", lambda v: isinstance(v, list) and len(v) == count and all(map(_is_number, v)))


_UNSIGNED = _Value("a whole number", lambda value: type(value) is int and value >= 0)
_COUNT = _Value("a whole number above 0", lambda value: type(value) is int and value > 0)
_NUMBER = _Value("a finite number", _is_number)
_TEXT = _Value("a text", lambda value: isinstance(value, str))
_IN_VIEW = {"bufferView!": "bufferViews", "byteOffset": _UNSIGNED}
_IN_BUFFER = {"buffer!": "buffers", "byteOffset": _UNSIGNED, "byteLength!": _UNSIGNED, "byteStride": _UNSIGNED}
_MESHOPT = {
    **_IN_BUFFER,
    "byteStride!": _COUNT,
    "count!": _COUNT,
    "mode!": {"ATTRIBUTES", "TRIANGLES", "INDICES"},
    "filter": {"NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"},
}
_TEXTURE = {
    "index!": "textures",
    "texCoord": _UNSIGNED,
    "extensions": {
        "KHR_texture_transform": {
            "offset": _numbers(2),
            "rotation": _NUMBER,
            "scale": _numbers(2),
            "texCoord": _UNSIGNED,
        }
    },
}
_PRIMITIVE = {
    "attributes!": {"*": "accessors"},
    "indices": "accessors",
    "material": "materials",
    "mode": set(range(7)),
    "targets": [{"*": "accessors"}],
    "extensions": {DRACO: {"bufferView!": "bufferViews", "attributes!": {"*": _UNSIGNED}}},
}
# A bind's indices are checked only where it is used, because avatars with a stale bind still play in every app.
_EXPRESSIONS = {"*": {"morphTargetBinds": [{"weight": _NUMBER}]}}
_SCHEMA = {
    "asset!": {"version!": _TEXT},
    "buffers": [{"uri": _TEXT, "byteLength!": _UNSIGNED, "extensions": {}}],
    "bufferViews": [{**_IN_BUFFER, "extensions": dict.fromkeys(MESHOPT, _MESHOPT)}],
    "accessors": [
        {
            "bufferView": "bufferViews",
            "byteOffset": _UNSIGNED,
            "componentType!": set(COMPONENT_TYPES),
            "type!": set(WIDTHS),
            "count!": _UNSIGNED,
            "sparse": {
                "count!": _UNSIGNED,
                "indices!": {**_IN_VIEW, "componentType!": {5121, 5123, 5125}},
                "values!": _IN_VIEW,
            },
        }
    ],
    "images": [{"uri": _TEXT, "bufferView": "bufferViews"}],
    "textures": [{"source": "images", "extensions": {"EXT_texture_webp": {"source": "images"}}}],
    "materials": [
        {
            "pbrMetallicRoughness": {"baseColorFactor": _numbers(4), "baseColorTexture": _TEXTURE},
            "extensions": {
                "KHR_materials_pbrSpecularGlossiness": {"diffuseFactor": _numbers(4), "diffuseTexture": _TEXTURE},
                "KHR_materials_transmission": {"transmissionFactor": _NUMBER},
            },
        }
    ],
    "meshes": [{"primitives!": [_PRIMITIVE], "weights": [_NUMBER]}],
    "nodes": [
        {
            "children": ["nodes"],
            "mesh": "meshes",
            "skin": "skins",
            "matrix": _numbers(16),
            "translation": _numbers(3),
            "rotation": _numbers(4),
            "scale": _numbers(3),
            "extensions": {
                "MSFT_lod": {"ids": ["nodes"]},
                "EXT_mesh_gpu_instancing": {"attributes": {"*": "accessors"}},
            },
            "weights": [_NUMBER],
        }
    ],
    "skins": [{"joints!": ["nodes"], "inverseBindMatrices": "accessors"}],
    "scenes": [{"nodes": ["nodes"]}],
    "scene": "scenes",
    "animations": [
        {
            "channels!": [
                {
                    "sampler!": _UNSIGNED,
                    "target!": {"node": "nodes", "extensions": {"KHR_animation_pointer": {"pointer!": _TEXT}}},
                }
            ],
            "samplers!": [{"input!": "accessors", "output!": "accessors"}],
        }
    ],
    "extensions": {
        "VRM": {
            "meta": {},
            "humanoid": {"humanBones": [{"bone": _TEXT, "node": "nodes"}]},
            "firstPerson": {"meshAnnotations": [{}]},
            "blendShapeMaster": {
                "blendShapeGroups": [{"name": _TEXT, "presetName": _TEXT, "binds": [{"weight": _NUMBER}]}]
            },
        },
        "VRMC_vrm": {
            "humanoid": {"humanBones": {"*": {"node": "nodes"}}},
            "lookAt": {},
            "meta": {},
            "expressions": {"preset": _EXPRESSIONS, "custom": _EXPRESSIONS},
        },
    },
}


class StructureError(ValueError):
    """An error whose message names the wrong field and what was expected there."""


def _is_absent(value: Any) -> bool:
    """Return whether a field counts as missing. Older Unity exporters write null or -1 instead of omitting it."""
    return value is None or (type(value) is int and value == -1)


def field(entry: Json, *names: str, default: Any = None) -> Any:
    """Return the field at the path `names`, or `default` if it or any object on the way is missing."""
    for name in names:
        if _is_absent(entry := entry.get(name)):  # type: ignore[assignment]  # The last may be any value.
            return default
    return entry


def array(entry: Json, *names: str) -> list[Any]:
    """Return the array at the path `names`, or an empty list if it is missing."""
    return field(entry, *names) or []


def _as_integer(value: Any, schema: Any) -> Any:
    """Convert a float such as 3.0 to an int where the schema wants an integer, since glTF allows both."""
    is_whole = type(value) is float and value.is_integer() and value >= 0
    return int(value) if is_whole and (isinstance(schema, str | set) or schema in (_UNSIGNED, _COUNT)) else value


def _wrong(where: str, value: Any, expected: str) -> StructureError:
    return StructureError(f"{where or 'its JSON'} is {ascii(value)[:60]}, where {expected} belongs")


def _check(value: Any, schema: Any, where: str, root: Any) -> None:
    if isinstance(schema, dict):
        if not isinstance(value, dict):
            raise _wrong(where, value, "an object")
        fields = dict.fromkeys(value, schema["*"]) if "*" in schema else schema
        for name, inner in fields.items():
            is_required = name.endswith("!") and fields is schema
            name = name[:-1] if is_required else name
            if not _is_absent(value.get(name)):
                value[name] = _as_integer(value[name], inner)
                _check(value[name], inner, f"{where}.{name}" if where else name, root)
            elif is_required:
                raise StructureError(f'{where or "its JSON"} has no "{name}"')
    elif isinstance(schema, list):
        if not isinstance(value, list):
            raise _wrong(where, value, "an array")
        value[:] = (_as_integer(element, schema[0]) for element in value)
        for index, element in enumerate(value):
            _check(element, schema[0], f"{where}[{index}]", root)
    elif isinstance(schema, str):
        count = len(root[schema]) if isinstance(root.get(schema), list) else 0
        if type(value) is not int or not 0 <= value < count:
            raise _wrong(where, value, f"the index of one of its {count} {schema}")
    elif isinstance(schema, set):
        if type(value) not in (int, str) or value not in schema:
            raise _wrong(where, value, f"one of {', '.join(map(str, sorted(schema)))}")
    elif not schema.accepts(value):
        raise _wrong(where, value, schema.expected)


def parents_first(root: Json) -> dict[int, int | None]:
    """Return each node's parent, or None for a root, ordered with parents before their children."""
    nodes = array(root, "nodes")
    parents: dict[int, int] = {}
    for parent, node in enumerate(nodes):
        for child in array(node, "children"):
            if parents.setdefault(child, parent) != parent:
                raise StructureError(f"nodes[{child}] has two parents, nodes[{parents[child]}] and nodes[{parent}]")
    order = [index for index in range(len(nodes)) if index not in parents]
    for index in order:
        order += dict.fromkeys(array(nodes[index], "children"))
    if len(order) < len(nodes):
        raise StructureError(f"nodes[{min(set(parents) - set(order))}] lies in or under a cycle of nodes")
    return {index: parents.get(index) for index in order}


def check_structure(root: Any) -> None:
    """Raise `StructureError` unless the JSON is valid glTF 2. Whole floats are converted to ints in place."""
    _check(root, {"asset!": _SCHEMA["asset!"]}, "", root)
    if not root["asset"]["version"].startswith("2"):
        raise StructureError(f"it is glTF {root['asset']['version'][:20]}, and only version 2 can be read")
    _check(root, _SCHEMA, "", root)
    parents_first(root)
    for number, animation in enumerate(array(root, "animations")):
        _check(animation, {"channels!": [{"sampler!": "samplers"}]}, f"animations[{number}]", animation)


def drop_extension(root: Json, extension: str) -> None:
    for name in ("extensionsUsed", "extensionsRequired"):
        if isinstance(root.get(name), list) and extension in root[name]:
            root[name].remove(extension)
            if not root[name]:
                del root[name]
