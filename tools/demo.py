"""Transfers the built-in face onto a head of each style. Runs inside Blender, given the folder to write to."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path

import bpy

from expression_transfer import api
from expression_transfer.scene.delivery.exporting import export_objects

from . import picture
from .heads import Head, anime_head, built_in, cartoon_head, showcase
from .heads.objects import add_objects, read_keys

SPACING = 0.3
POSES = {
    "Wink": {"eyeBlinkLeft": 1.0},
    "Happy": {"happy": 1.0},
    "Relaxed": {"relaxed": 1.0},
    "Angry": {"angry": 1.0},
    "Sad": {"sad": 1.0},
    "Surprised": {"surprised": 1.0},
    "Oh": {"oh": 1.0},
}


def transferred(name: str, head: Head, x: float) -> tuple[str, Head]:
    """Put the head into the scene, and give it keys as a script would. Also returns the style that it got."""
    objects = add_objects(head, name)
    for obj in objects.values():
        obj.location.x = x
    skin, *parts = objects.values()
    report = api.transfer(None, skin, target_parts=parts, platforms=["vrm"])
    print(report.summary(), *report.warnings, sep="\n")
    return str(report.style).title(), replace(head, keys=read_keys(head, objects))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    add_objects(built_in(), "Source")
    heads = {"Person": showcase.woman(), "Cartoon": cartoon_head(2), "Anime": anime_head(1)}
    rigged = [transferred(name, head, SPACING * place) for place, (name, head) in enumerate(heads.items(), 1)]
    export_objects(folder / "demo.glb", [obj for obj in bpy.data.objects if obj.name.startswith("Cartoon")])
    picture.frame_viewports((1.5 * SPACING, 0, 0), 5 * SPACING)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "demo.blend"), compress=True)
    rows = {style: [picture.posed(head, weights, -12) for weights in POSES.values()] for style, head in rigged}
    picture.render(rows, list(POSES), folder / "demo.png")
    print(f"Wrote demo.blend, demo.glb and demo.png to {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
