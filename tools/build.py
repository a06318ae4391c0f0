"""The extension's zips, one for each platform."""

from __future__ import annotations

import re
from pathlib import Path
from zipfile import ZIP_STORED, ZipFile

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
    for platform in read_toml(MANIFEST)["platforms"]:
        _list_own_platform(zip_of(platform, folder), platform)
    return [zip_of(platform, folder) for platform in read_toml(MANIFEST)["platforms"]]


def _list_own_platform(archive: Path, platform: str) -> None:
    """A split zip keeps the whole list of platforms, and extensions.blender.org refuses one that has linux-arm64."""
    rewritten = archive.with_suffix(".partial")
    with ZipFile(archive) as old, ZipFile(rewritten, "w") as new:
        for entry in old.infolist():
            content = old.read(entry)
            if entry.filename == MANIFEST.name:
                content = re.sub(rb"(?m)^platforms = .*$", f'platforms = ["{platform}"]'.encode(), content)
            new.writestr(entry, content, ZIP_STORED if entry.filename.endswith(".whl") else None)
    rewritten.replace(archive)


def zip_of(platform: str, folder: Path) -> Path:
    manifest = read_toml(MANIFEST)
    return folder / f"{manifest['id']}-{manifest['version']}-{platform.replace('-', '_')}.zip"
