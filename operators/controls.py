"""Operators for the face controls: adding and posing them, baking to and from them, and removing them."""

import bpy

from ..state.properties import State
from ..state.session import session
from .base import BaseOperator, needs_arkit_keys, needs_target


def has_controls(state: State) -> bool:
    from ..scene.performances.controls.drivers import controls_of

    return not needs_target(state) and controls_of(state.target) is not None


def _needs_controls(state: State) -> str:
    return "" if has_controls(state) else "Add the controls first"


class EXPRESSION_TRANSFER_OT_add_controls(BaseOperator):
    """Pose the face by controls that sit on it. They are added if need be, and take over its animation"""

    bl_idname = "expression_transfer.add_controls"
    bl_label = "Add Controls"

    why_not = staticmethod(needs_arkit_keys)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.editing.modes import select_objects, set_mode
        from ..scene.performances.controls.baking import bake_to_controls
        from ..scene.performances.controls.rigging import add_controls
        from ..state import posing, records

        posing.restore(state)
        set_mode("OBJECT")
        rig = add_controls(records.target_of(state).objects())
        baked = bake_to_controls(state.target)
        if rig.visible_get() or rig.hide_get():
            select_objects([rig])
            set_mode("POSE")
        moved = " The face's animation is on them now." if baked else ""
        session.tell(f"Click a control, move it with G, and key it with I.{moved}")


class EXPRESSION_TRANSFER_OT_remove_controls(BaseOperator):
    """Remove the controls and their pose assets. Their animation is baked to the shape keys first"""

    bl_idname = "expression_transfer.remove_controls"
    bl_label = "Remove Controls"

    why_not = staticmethod(_needs_controls)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.performances.controls.rigging import remove_controls
        from ..state import posing

        posing.restore(state)
        remove_controls(state.target)


class EXPRESSION_TRANSFER_OT_bake_to_controls(BaseOperator):
    """Move the animation of the shape keys onto the controls, as one action that can be polished by hand"""

    bl_idname = "expression_transfer.bake_to_controls"
    bl_label = "Bake to Controls"

    why_not = staticmethod(_needs_controls)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.performances.controls.baking import bake_to_controls
        from ..state import posing

        posing.restore(state)
        action = bake_to_controls(state.target)
        session.tell(f'The controls play "{action.name}"' if action else "No shape key has keyframes")


class EXPRESSION_TRANSFER_OT_bake_to_keys(BaseOperator):
    """Move the animation of the controls onto the shape keys, as one action. Exports do not need this"""

    bl_idname = "expression_transfer.bake_to_keys"
    bl_label = "Bake to Keys"

    why_not = staticmethod(_needs_controls)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.performances.controls.baking import bake_to_keys
        from ..state import posing

        posing.restore(state)
        action = bake_to_keys(state.target)
        session.tell(f'The keys play "{action.name}", and ignore the controls' if action else "No control is animated")
