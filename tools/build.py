"""The extension's zips, one for each platform."""

from __future__ import annotations

from pathlib import Path

from . import blender, presets, wheels
from .workspace import MANIFEST, ROOT, read_toml, run_step, scratch_folder


def build(folder: Path) -> list[Path]:
    presets.update()
    for wheel in wheels.bundle(read_toml(MANIFEST)["platforms"]):
        wheels.check_hash(wheel)
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder() as profile:
        options = ["--split-platforms", "--source-dir", str(ROOT), "--output-dir", str(folder.resolve())]
        run_step([*blender.find()[0], "--command", "extension", "build", *options], blender.environment_of(profile))
    return [zip_of(platform, folder) for platform in read_toml(MANIFEST)["platforms"]]


def zip_of(platform: str, folder: Path) -> Path:
    manifest = read_toml(MANIFEST)
    return folder / f"{manifest['id']}-{manifest['version']}-{platform.replace('-', '_')}.zip"
