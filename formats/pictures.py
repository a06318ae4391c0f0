"""PNG files, and lettering for them where there is no Blender."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..solver.model.arrays import Floats, Ints
from .atomic import atomic_file, writing

# Pillow's own font has only Latin letters. These have Japanese too, and come with Windows, macOS and most Linuxes.
_FONTS = ("YuGothM.ttc", "msgothic.ttc", "Hiragino Sans GB.ttc", "NotoSansCJK-Regular.ttc", "DroidSansFallbackFull.ttf")


def save_png(pixels: Ints, path: Path) -> None:
    """From RGB bytes, bottom row first."""
    from PIL import Image

    with writing(path), atomic_file(path) as scratch:
        Image.fromarray(pixels[::-1]).save(scratch, "PNG", compress_level=3)


@cache
def _font(size: int, is_latin: bool) -> Any:
    from PIL import ImageFont

    for name in () if is_latin else _FONTS:
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)


def lettering(text: str, width: int, height: int) -> Floats:
    """A `pipeline.contact_sheet.Lettering`."""
    from PIL import Image, ImageDraw

    size = int(0.6 * height)
    length = _font(size, text.isascii()).getlength(text)
    font = _font(max(int(size * min(1, 0.94 * width / max(length, 1))), 1), text.isascii())
    picture = Image.new("L", (width, height))
    ImageDraw.Draw(picture).text((width / 2, height / 2), text, fill=255, font=font, anchor="mm")
    return np.asarray(picture, np.float32)[::-1] / 255
