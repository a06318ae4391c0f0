"""Works Blender's real window with simulated input, from inside Blender.

A scenario is a generator: each `yield` lets Blender handle events and redraw. Nothing waits for a
fixed time, only for a condition, so a slow machine merely takes longer.
"""

import os
import sys
import time
import traceback

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from expression_transfer.state.labels import TAB

PATIENCE_SECONDS = 120
PASSED = "The scenario passed"


def run(scenario):
    def tick():
        try:
            with bpy.context.temp_override(window=window(), area=viewport(), region=region("WINDOW")):
                next(scenario)
            return 0.02
        except StopIteration:
            print(PASSED, flush=True)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            sys.stderr.flush()
            os._exit(1)

    bpy.context.preferences.system.viewport_aa = "OFF"  # there is no GPU
    bpy.app.timers.register(tick, persistent=True)


def window():
    return bpy.context.window_manager.windows[0]


def viewport():
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def region(kind):
    return next(region for region in viewport().regions if region.type == kind)


def until(condition, what):
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < give_up, f"Waited in vain for {what}"
        yield


def settle():
    """Let the events so far be handled, and their result drawn."""
    viewport().tag_redraw()
    for _ in range(3):
        yield


def open_sidebar():
    viewport().spaces.active.show_region_ui = True

    def is_open():
        try:
            region("UI").active_panel_category = TAB
        except (AttributeError, TypeError):  # it has not been drawn yet
            return False
        return True

    yield from until(is_open, "the sidebar")
    yield from settle()


def press(key, x=None, y=None, **modifiers):
    """Press and release a key or mouse button, by default over the viewport."""
    x, y = x or region("WINDOW").x + 150, y or region("WINDOW").y + 100
    window().event_simulate("MOUSEMOVE", "NOTHING", x=x, y=y)
    yield
    for value in ("PRESS", "RELEASE"):
        window().event_simulate(key, value, x=x, y=y, **modifiers)
    yield


def on_screen(point):
    """Return the window's pixel at which a point in the world is drawn."""
    view = region("WINDOW")
    x, y = location_3d_to_region_2d(view, view.data, Vector(point))
    return round(view.x + x), round(view.y + y)


def drag(start, end):
    moves = ("MOUSEMOVE", "NOTHING", start), ("LEFTMOUSE", "PRESS", start), ("MOUSEMOVE", "NOTHING", end)
    for kind, value, (x, y) in (*moves, ("LEFTMOUSE", "RELEASE", end)):
        window().event_simulate(kind, value, x=x, y=y)
        yield from settle()


def move_control(rig, name, offset):
    """Click a bone's shape, and with G move it by `offset` in its own axes."""
    bone = rig.pose.bones[name]
    matrix, points = rig.matrix_world @ bone.matrix, bone.custom_shape.data.vertices
    grip = points[len(points) // 8].co
    start, end = on_screen(matrix @ grip), on_screen(matrix @ (grip + Vector(offset)))
    yield from press("LEFTMOUSE", *start)
    yield from until(lambda: bpy.context.selected_pose_bones == [bone], f"{name} to be selected")
    yield from press("G", *start)
    yield from press("LEFTMOUSE", *end)
    yield from settle()


def _under_pointer():
    """The Python command or the data path of the sidebar's highlighted button."""
    with bpy.context.temp_override(region=region("UI")):
        for copy in (bpy.ops.ui.copy_python_command_button, bpy.ops.ui.copy_data_path_button):
            if copy.poll() and copy() == {"FINISHED"}:
                return bpy.context.window_manager.clipboard
    return ""


def click(*words, across=0.5):
    """Run the pointer down the sidebar, and click the first button whose command or path holds these words."""
    yield from settle()
    sidebar = region("UI")
    x = sidebar.x + int(across * sidebar.width)
    for y in range(sidebar.y + sidebar.height - 45, sidebar.y, -14):
        window().event_simulate("MOUSEMOVE", "NOTHING", x=x, y=y)
        yield
        yield
        found = _under_pointer()
        if all(word in found for word in words):
            yield from press("LEFTMOUSE", x, y)
            return
    raise AssertionError(f"The sidebar has no button for {words}")


def accept_file_dialog():
    def dialogs():
        windows = bpy.context.window_manager.windows
        return [(one, area) for one in windows for area in one.screen.areas if area.type == "FILE_BROWSER"]

    yield from until(dialogs, "the file dialog")
    yield from settle()
    one, area = dialogs()[0]
    for value in ("PRESS", "RELEASE"):
        one.event_simulate("MOUSEMOVE", "NOTHING", x=area.width // 2, y=area.height // 2)
        one.event_simulate("RET", value, x=area.width // 2, y=area.height // 2)
