"""Transfers the built-in face onto four kinds of head, which then speak. Runs inside Blender, given a folder."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

import bpy

from expression_transfer import api
from expression_transfer.scene.delivery.exporting import export_objects

from . import picture
from .heads import Head, anime_head, built_in, showcase
from .heads.objects import add_objects
from .voices import DEMO_LINE, DEMO_RECORDING

SPACING = 0.3
EXPORTED = "Animal"
POSES = {
    "Wink": {"eyeBlinkLeft": 1.0},
    "Happy": {"happy": 1.0},
    "Relaxed": {"relaxed": 1.0},
    "Angry": {"angry": 1.0},
    "Sad": {"sad": 1.0},
    "Surprised": {"surprised": 1.0},
    "Oh": {"oh": 1.0},
}


def transferred(name: str, head: Head, x: float) -> list[bpy.types.Object]:
    """Put the head into the scene, rig it as a script would, and return its objects. With no marks it is sealed."""
    skin, *parts = add_objects(head, name).values()
    for obj in (skin, *parts):
        obj.location.x = x
    if not head.marks:
        print(api.open_face(skin))
    report = api.transfer(None, skin, target_parts=parts, platforms=["vrm"])
    print(report.summary(), *report.warnings, sep="\n")
    return [skin, *parts]


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    add_objects(built_in(), "Source")
    heads = {"Person": showcase.woman(), "Anime": anime_head(1), "Animal": showcase.fox(), "Mascot": showcase.mascot()}
    rigged = {name: transferred(name, head, SPACING * place) for place, (name, head) in enumerate(heads.items(), 1)}
    shutil.copyfile(DEMO_RECORDING, folder / "demo.ogg")
    # The exported head speaks first, because Blender numbers the later actions of one name.
    for skin, *parts in ({EXPORTED: rigged[EXPORTED]} | rigged).values():
        print(api.speak(skin, parts, folder / "demo.ogg", DEMO_LINE, start=1).summary())
    export_objects(folder / "demo.glb", rigged[EXPORTED])
    picture.frame_viewports((2 * SPACING, 0, 0), 6 * SPACING)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "demo.blend"), compress=True)
    for keys in bpy.data.shape_keys:  # The picture sets its own poses.
        if keys.animation_data:
            keys.animation_data.use_nla = False
    picture.render(rigged, POSES, folder / "demo.png")
    print(f"Wrote demo.blend, demo.glb with its sound demo.ogg, and demo.png to {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
