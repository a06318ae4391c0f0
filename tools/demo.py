"""Transfers the built-in face onto a cartoon and a creature. Runs inside Blender, given the folder to write to."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path

import bpy

from expression_transfer import api
from expression_transfer.scene.exporting import export_objects

from . import picture
from .heads import Head, built_in, showcase
from .heads.objects import add_objects, read_keys

SPACING = 0.3
SMILE = ("mouthSmile", "cheekSquint", "mouthUpperUp")
POSES = {
    "Rest": {},
    "Wink": {"eyeBlinkLeft": 1.0},
    "Smile": {stem + side: 1.0 if stem == "mouthSmile" else 0.4 for stem in SMILE for side in ("Left", "Right")},
    "Jaw open": {"jawOpen": 1.0, "browInnerUp": 1.0},
    "Pucker": {"mouthPucker": 1.0, "eyeLookOutLeft": 1.0, "eyeLookInRight": 1.0},
    "Tongue out": {"jawOpen": 0.5, "tongueOut": 1.0, "eyeBlinkLeft": 1.0, "eyeBlinkRight": 1.0},
}


def transferred(name: str, head: Head, x: float) -> Head:
    """Put the head into the scene, and give it the built-in face's keys as a script would."""
    objects = add_objects(head, name)
    for obj in objects.values():
        obj.location.x = x
    skin, *parts = objects.values()
    report = api.transfer(None, skin, target_parts=parts)
    print(report.summary(), *report.warnings, sep="\n")
    return replace(head, keys=read_keys(head, objects))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    add_objects(built_in(), "Source")
    cartoon = transferred("Cartoon", showcase.cartoon(), SPACING)
    creature = transferred("Creature", showcase.creature(), 2 * SPACING)
    export_objects(folder / "demo.glb", [obj for obj in bpy.data.objects if obj.name.startswith("Cartoon")])
    picture.frame_viewports((SPACING, 0, 0), 4 * SPACING)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "demo.blend"), compress=True)
    views = ((built_in(), -12), (cartoon, -12), (creature, -35))
    rows = [[picture.posed(head, weights, yaw) for weights in POSES.values()] for head, yaw in views]
    picture.render(rows, list(POSES), folder / "demo.png")
    print(f"Wrote demo.blend, demo.glb and demo.png to {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
