"""The pinned wheels: scipy for the extension, and the data of the built-in face."""

from __future__ import annotations

import hashlib
import platform
from pathlib import Path

from .python_env import pip
from .workspace import MANIFEST, ROOT, SetupError, cached, place, read_toml

HEAD_DATA = "anny-0.6.2-py3-none-any.whl"
SHA256 = {
    "anny-0.6.2-py3-none-any.whl": (
        "bad70bdc2be0dfa9880d60129c3a1339678f08f493184f637dc2825c3e27b8d2"
    ),
    "scipy-1.15.3-cp311-cp311-macosx_10_13_x86_64.whl": (
        "993439ce220d25e3696d1b23b233dd010169b62f6456488567e830654ee37a6b"
    ),
    "scipy-1.15.3-cp311-cp311-macosx_12_0_arm64.whl": (
        "34716e281f181a02341ddeaad584205bd2fd3c242063bd3423d61ac259ca7eba"
    ),
    "scipy-1.15.3-cp311-cp311-manylinux_2_17_aarch64.manylinux2014_aarch64.whl": (
        "721d6b4ef5dc82ca8968c25b111e307083d7ca9091bc38163fb89243e85e3889"
    ),
    "scipy-1.15.3-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl": (
        "39cb9c62e471b1bb3750066ecc3a3f3052b37751c7c3dfd0fd7e48900ed52982"
    ),
    "scipy-1.15.3-cp311-cp311-win_amd64.whl": (
        "ae48a786a28412d744c62fd7816a4118ef97e5be0bee968ce8f0a2fba7acf3bb"
    ),
    "scipy-1.15.3-cp313-cp313-macosx_10_13_x86_64.whl": (
        "2c620736bcc334782e24d173c0fdbb7590a0a436d2fdf39310a8902505008759"
    ),
    "scipy-1.15.3-cp313-cp313-macosx_12_0_arm64.whl": (
        "7e11270a000969409d37ed399585ee530b9ef6aa99d50c019de4cb01e8e54e62"
    ),
    "scipy-1.15.3-cp313-cp313-manylinux_2_17_aarch64.manylinux2014_aarch64.whl": (
        "79167bba085c31f38603e11a267d862957cbb3ce018d8b38f79ac043bc92d825"
    ),
    "scipy-1.15.3-cp313-cp313-manylinux_2_17_x86_64.manylinux2014_x86_64.whl": (
        "c9deabd6d547aee2c9a81dee6cc96c6d7e9a9b1953f74850c179f91fdc729cb7"
    ),
    "scipy-1.15.3-cp313-cp313-win_amd64.whl": (
        "b90ab29d0c37ec9bf55424c064312930ca5f4bde15ee8619ee44e69319aab163"
    ),
}  # fmt: skip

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


def check_hash(wheel: Path) -> None:
    found = hashlib.sha256(wheel.read_bytes()).hexdigest()
    if found != SHA256[wheel.name]:
        raise SetupError(f"{wheel} has SHA-256 {found}, not the pinned {SHA256[wheel.name]}")


def _download(wheel: Path) -> None:
    name, version, python, _, platforms = wheel.stem.split("-")
    wanted = [f"--platform={platforms.split('.')[-1]}"]
    if python.startswith("cp"):
        wanted.append(f"--python-version={python.removeprefix('cp')}")
    pip("download", "--no-deps", "--only-binary=:all:", *wanted, "--dest", wheel.parent, f"{name}=={version}")
    check_hash(wheel)


def fetch(name: str) -> Path:
    return cached(f"wheels/{name}", _download)


def bundle(platforms: list[str]) -> list[Path]:
    """Put the manifest's wheels for these platforms where it expects them."""
    listed = [ROOT / path for path in read_toml(MANIFEST)["wheels"]]
    wheels = [
        wheel for wheel in listed if any(all(word in wheel.name for word in PLATFORM_WORDS[name]) for name in platforms)
    ]
    for wheel in wheels:
        place(fetch(wheel.name), wheel)
    return wheels
