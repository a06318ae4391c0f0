"""The pinned wheels: those of the extension, and the data of the built-in face."""

from __future__ import annotations

import hashlib
import platform
from pathlib import Path

from .python_env import pip
from .workspace import MANIFEST, ROOT, SetupError, cached, place, read_toml

HEAD_DATA = "anny-0.6.2-py3-none-any.whl"
VRM_ADD_ON = "bpy_vrm_format-4.10.2-py3-none-any.whl"  # for the tests
SHA256 = {line.split()[1]: line.split()[0] for line in Path(__file__).with_suffix(".sha256").read_text().splitlines()}

# Blender's name for each platform, and the words that the names of its wheels contain.
PLATFORM_WORDS = {
    "linux-x64": ("linux", "x86_64"),
    "linux-arm64": ("linux", "aarch64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx", "arm64"),
    "macos-x64": ("macosx", "x86_64"),
}


def host_platform() -> str:
    system = platform.system().lower().replace("darwin", "macos")
    return f"{system}-{'arm64' if platform.machine().lower() in ('aarch64', 'arm64') else 'x64'}"


def runs_on(wheel: str, platform: str) -> bool:
    tags = wheel.replace("universal2", "arm64_x86_64")
    return tags.endswith("-any.whl") or all(word in tags for word in PLATFORM_WORDS[platform])


def check_hash(wheel: Path) -> None:
    found = hashlib.sha256(wheel.read_bytes()).hexdigest()
    if found != SHA256[wheel.name]:
        raise SetupError(f"{wheel} has SHA-256 {found}, not the pinned {SHA256[wheel.name]}")


def _download(wheel: Path, python_with_pip: Path | None) -> None:
    name, version, python, _, platforms = wheel.stem.split("-")
    wanted = [f"--platform={platforms.split('.')[-1]}"]
    if python.startswith("cp"):
        wanted.append(f"--python-version={python.removeprefix('cp')}")
    pip(
        "download",
        "--no-deps",
        "--only-binary=:all:",
        *wanted,
        "--dest",
        wheel.parent,
        f"{name}=={version}",
        python=python_with_pip,
    )
    check_hash(wheel)


def fetch(name: str, python_with_pip: Path | None = None) -> Path:
    return cached(f"wheels/{name}", lambda wheel: _download(wheel, python_with_pip))


def bundle(platforms: list[str]) -> list[Path]:
    """Put the manifest's wheels for these platforms where it expects them."""
    listed = [ROOT / path for path in read_toml(MANIFEST)["wheels"]]
    wheels = [wheel for wheel in listed if any(runs_on(wheel.name, name) for name in platforms)]
    for wheel in wheels:
        place(fetch(wheel.name), wheel)
    return wheels
