"""The panel's state, which is stored in the .blend file as `scene.expression_transfer`.

Files outlive releases, so properties may be added but must never be renamed or change their meaning.
"""

# Blender declares properties as annotations that are calls, and its stubs omit their return types.
# mypy: disable-error-code="valid-type, func-returns-value"

import json
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..pipeline.names.platforms import platform_sets
from ..pipeline.options import MAX_STRENGTH, SIMPLE_OPTIONS
from ..scene.context import current
from .labels import group_of
from .session import session
from .settings import SettingsProperties, as_property

# At most this many vertices of each object are stored for one highlight in the overlay.
_MAX_SPOTS = 800

_TEETH_KINDS = (
    ("AUTO", "To Suit the Face", "None for a beak, fangs for a muzzle, a band for a cartoon, and else human teeth"),
    ("HUMAN", "Human", "Two rows of teeth with gums"),
    ("FANGS", "Fangs", "Pointed teeth with long canines"),
    ("RODENT", "Rodent", "Two incisors in each jaw"),
    ("BAND", "Cartoon Band", "A plain white band in each jaw"),
)

_STEPS = (
    ("RIG", "Rig", "Choose the faces, and transfer the keys"),
    ("REVIEW", "Review", "Look at the keys, and fix those that need it"),
    ("ANIMATE", "Animate", "Move the face with controls, captures and speech"),
    ("DELIVER", "Deliver", "Save the character for a game engine or an avatar app"),
)


# Each listener is called with a reaction's name, the changed property's owner, and the context.
listeners: list[Callable[[str, Any, bpy.types.Context], None]] = []


def _reaction(name: str) -> Callable[[Any, bpy.types.Context], None]:
    """Return an update callback that has the listeners run the function of this name in `reactions`."""

    def update(self: Any, context: bpy.types.Context) -> None:
        for listener in listeners:
            listener(name, self, context)

    return update


def _is_mesh_in_scene(self: bpy.types.PropertyGroup, obj: bpy.types.Object) -> bool:
    return obj.type == "MESH" and is_in_scene(obj)


def _has_keys_or_bones(self: bpy.types.PropertyGroup, obj: bpy.types.Object) -> bool:
    return _is_mesh_in_scene(self, obj) and bool(mesh_data(obj).shape_keys or obj.find_armature())


def is_in_scene(obj: bpy.types.Object | None) -> bool:
    """Return whether the object is in the scene. A deleted object still exists while a property points at it."""
    return obj is not None and current().scene.objects.get(obj.name) == obj


def mesh_data(obj: bpy.types.Object) -> Any:
    """Return the object's mesh, like `scene.meshes.mesh_of` but without importing numpy."""
    return obj.data


def pack_spots(vertices: Mapping[str, Any]) -> str:
    """Encode vertex indices by object name as JSON, subsampled to what the overlay needs."""
    return json.dumps({name: [int(i) for i in own[:: len(own) // _MAX_SPOTS + 1]] for name, own in vertices.items()})


class KeyRow(bpy.types.PropertyGroup):
    """The settings and review results of one source key, or of a mix that has a problem.

    A measurement is negative if it does not apply to the key. `weights` is the pose that was checked, as JSON, and
    `spots` are its problem vertices, from `pack_spots`.
    """

    use: BoolProperty(name="Transfer", description="Transfer this key", default=True, options=set())
    strength: FloatProperty(
        name="Strength",
        description="How far this key moves the target. It is kept for later transfers",
        default=1.0,
        min=0.0,
        max=MAX_STRENGTH,
        soft_max=2.0,
        options=set(),
        update=_reaction("strength_changed"),
    )
    in_source: BoolProperty()
    kept: StringProperty()
    shaped_by: StringProperty()
    is_measured: BoolProperty()
    lid_gap: FloatProperty()
    eye_showing: FloatProperty()
    lip_error: FloatProperty()
    folds: FloatProperty()
    problems: StringProperty()
    spots: StringProperty()
    is_mix: BoolProperty()
    weights: StringProperty()

    def pose(self) -> dict[str, float]:
        return json.loads(self.weights) if self.weights else {self.name: 1.0}


class OwnKeyRow(bpy.types.PropertyGroup):
    """A key that the artist made or edited.

    `choice` is the expression that the artist says it is. The other fields come from the last transfer.
    """

    choice: StringProperty()
    is_listed: BoolProperty()
    taken_for: StringProperty()
    note: StringProperty()


class RoleRow(bpy.types.PropertyGroup):
    """The vertices of one object that were given the role of this row's name."""

    count: IntProperty()
    spots: StringProperty()


class PartRow(bpy.types.PropertyGroup):
    object: PointerProperty(type=bpy.types.Object)
    use: BoolProperty(name="Part", description="This object belongs to the face", default=True, options=set())
    roles: CollectionProperty(type=RoleRow)


class Message(bpy.types.PropertyGroup):
    is_warning: BoolProperty()
    text: StringProperty()


class Character(bpy.types.PropertyGroup):
    """The stored state of one head. The first of its `parts` is the head itself."""

    head: PointerProperty(type=bpy.types.Object)
    parts: CollectionProperty(type=PartRow)
    part_index: IntProperty(name="Part")
    key_rows: CollectionProperty(type=KeyRow)
    key_index: IntProperty(name="Key")
    review_index: IntProperty(name="Click to pose this key", default=-1, update=_reaction("review_key_changed"))
    own_rows: CollectionProperty(type=OwnKeyRow)
    own_index: IntProperty(name="Key")
    style: StringProperty()  # This is the style that the last transfer used.
    messages: CollectionProperty(type=Message)
    take_name: StringProperty()
    take_mixes: StringProperty()  # These are the most extreme frames of the last take, as JSON.
    use_take: BoolProperty(
        name="Check in Take",
        description="Check the keys in the most extreme frames of the imported take, instead of in typical mixes",
        default=True,
        options=set(),
    )

    def part_objects(self) -> list[bpy.types.Object]:
        return [row.object for row in self.parts if row.use and row.object != self.head and is_in_scene(row.object)]

    def objects(self) -> list[bpy.types.Object]:
        return [self.head, *self.part_objects()]

    def blocks(self) -> Any:
        """Return the head's shape keys, as a collection that is indexed by name."""
        keys = self.head.data.shape_keys
        return keys.key_blocks if keys else {}

    def has_keys(self) -> bool:
        """Return whether the head has any of the source's keys."""
        present = set(self.blocks().keys())
        return any(row.in_source and row.name in present for row in self.key_rows)

    def review_groups(self) -> dict[int, str]:
        """Return the heading of each mix, and of each key that the head has, by row index. Problems come first."""
        present, platforms = set(self.blocks().keys()), state_of(current()).platforms.chosen()
        rows = [
            ((-1, "To Fix") if row.problems or row.is_mix else group_of(row.name, platforms), index)
            for index, row in enumerate(self.key_rows)
            if (row.is_mix and present) or (row.in_source and row.name in present)
        ]
        return {index: heading for (_, heading), index in sorted(rows)}

    def review_order(self) -> list[int]:
        return list(self.review_groups())

    def review_row(self) -> KeyRow | None:
        row: KeyRow | None = self.key_rows[self.review_index] if 0 <= self.review_index < len(self.key_rows) else None
        return row if row is not None and (row.is_mix or row.name in self.blocks()) else None


class SavedSlider(bpy.types.PropertyGroup):
    """The artist's own value of the key of this name. An empty name records that Shape Key Lock was on."""

    object: PointerProperty(type=bpy.types.Object)
    value: FloatProperty()
    mute: BoolProperty()


class Platforms(bpy.types.PropertyGroup):
    def chosen(self) -> list[str]:
        return [name for name in platform_sets() if getattr(self, name)]


Platforms.__annotations__ = {
    name: BoolProperty(name=about.label, description=about.description, options=set(), update=_reaction("keys_changed"))
    for name, about in platform_sets().items()
}


class State(bpy.types.PropertyGroup):
    step: EnumProperty(name="Step", items=_STEPS, options=set(), update=_reaction("step_changed"))
    progress: FloatProperty(
        name="Progress",
        subtype="PERCENTAGE",
        min=0,
        max=100,
        precision=0,
        options=set(),
        get=lambda _: 100 * session.task.fraction if session.task else 0,
        set=lambda self, value: None,
    )
    source: PointerProperty(
        name="Source",
        description="The face whose shape keys are transferred. Leave it empty for the built-in face's 52 ARKit keys",
        type=bpy.types.Object,
        poll=_has_keys_or_bones,
        update=_reaction("faces_changed"),
    )
    target: PointerProperty(
        name="Target",
        description="The head that gets the shape keys",
        type=bpy.types.Object,
        poll=_is_mesh_in_scene,
        update=_reaction("faces_changed"),
    )
    side: EnumProperty(
        name="Face",
        items=[("TARGET", "Target", "Work on the target"), ("SOURCE", "Source", "Work on the source")],
        options=set(),
    )
    characters: CollectionProperty(type=Character)
    settings: PointerProperty(type=SettingsProperties)
    platforms: PointerProperty(type=Platforms)
    add_teeth: BoolProperty(name="Teeth", description="Let Open Face add teeth and gums", default=True, options=set())
    teeth_kind: EnumProperty(name="Kind", description="The kind of teeth to add", items=_TEETH_KINDS, options=set())
    show_marks: BoolProperty(name="Show Marks", description="Draw the marks in the viewport", default=True)
    show_parts: BoolProperty(name="Show Parts", description="Colour each part in the viewport by what it was taken for")
    show_trouble: BoolProperty(
        name="Highlight Problems", description="Show on the mesh where the posed key needs a look", default=True
    )
    amount: FloatProperty(
        name="Value",
        description="Slider of the posed key, on the target, the source and all their parts",
        default=1.0,
        soft_min=0.0,
        soft_max=1.0,
        options=set(),
        update=_reaction("amount_changed"),
    )
    cure: StringProperty()  # This names the `Cure` whose tools the review shows in Edit Mode.
    saved_sliders: CollectionProperty(type=SavedSlider)
    key_filter: StringProperty(
        name="Filter", description="Show only keys with this in their name; * is any text", options={"TEXTEDIT_UPDATE"}
    )

    def options(self) -> dict[str, Any]:
        """Return the values of the simple options, whose properties are generated below."""
        values = {option.name: getattr(self, option.name) for option in SIMPLE_OPTIONS}
        return values | {"poses": values["poses"] and is_in_scene(self.source)}  # The built-in face has none.

    def matches_filter(self, name: str) -> bool:
        return fnmatchcase(name.casefold(), f"*{self.key_filter.strip().casefold().replace('[', '[[]')}*")

    def character(self, head: bpy.types.Object | None) -> Character | None:
        """Return the head's record, or None if it has none or is no longer in the scene."""
        return next((one for one in self.characters if one.head == head), None) if is_in_scene(head) else None

    def face_objects(self, head: bpy.types.Object) -> list[bpy.types.Object]:
        """Return the head, and then any parts that are listed for it."""
        character = self.character(head)
        return character.objects() if character else [head]

    def holds_deleted(self) -> bool:
        return not all(is_in_scene(part.object) for character in self.characters for part in character.parts)

    def forget_deleted(self) -> None:
        """Drop references to deleted objects, so that they are not saved with the file."""
        for index in reversed(range(len(self.characters))):
            parts = self.characters[index].parts
            for part in reversed(range(len(parts))):
                if not is_in_scene(parts[part].object):
                    parts.remove(part)
            if not is_in_scene(self.characters[index].head):
                self.characters.remove(index)
        for index in reversed(range(len(self.saved_sliders))):
            if not is_in_scene(self.saved_sliders[index].object):
                self.saved_sliders.remove(index)
        for name in ("source", "target"):
            if not is_in_scene(getattr(self, name)):
                self.property_unset(name)

    def heads(self) -> list[bpy.types.Object]:
        """Return the target and then the source, leaving out any that is unset or not in the scene."""
        return list(dict.fromkeys(head for head in (self.target, self.source) if is_in_scene(head)))

    def shown_head(self) -> bpy.types.Object | None:
        """Return the head that the Marks and Parts panels show: the one being edited, or else the one in `side`."""
        heads, edited = self.heads(), bpy.context.edit_object
        for head in heads:
            if self.character(head) and edited in self.face_objects(head):
                return head
        return heads[-1 if self.side == "SOURCE" else 0] if heads else None


State.__annotations__ |= {
    option.name: as_property(option, **({"update": _reaction("keys_changed")} if option.name == "poses" else {}))
    for option in SIMPLE_OPTIONS
}


def state_of(context: bpy.types.Context) -> State:
    state: State = context.scene.expression_transfer  # type: ignore[union-attr]  # Registration adds it.
    return state


CLASSES = (SettingsProperties, KeyRow, OwnKeyRow, RoleRow, PartRow, Message, Character, SavedSlider, Platforms, State)
