"""Writes PNG pictures, and draws a contact sheet's labels when Blender is not there to do it."""

from __future__ import annotations

from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from ..solver.model.arrays import Floats, Ints
from .atomic import atomic_file, check_same_kind, writing

# Pillow's own font has only Latin letters. These have Japanese too, and come with Windows, macOS and most Linuxes.
_FONTS = ("YuGothM.ttc", "msgothic.ttc", "Hiragino Sans GB.ttc", "NotoSansCJK-Regular.ttc", "DroidSansFallbackFull.ttf")
_SIGNATURE = ("Software", "Expression Transfer")  # a PNG text chunk
# Sheets of earlier releases have no signature, so their layout identifies them. The sizes are in pixels.
_OLD_TILE, _OLD_LABEL, _OLD_WIDEST, _OLD_BACKGROUND = 240, 30, 8000, (20, 20, 20)


def check_sheet_path(path: Path, force: bool = False) -> None:
    """Refuse to write a contact sheet over any other file."""
    check_same_kind(path, "contact sheet", _is_sheet, force)


def _is_sheet(path: Path) -> bool:
    from PIL.PngImagePlugin import PngImageFile

    try:
        with PngImageFile(path) as picture:
            return _SIGNATURE in picture.info.items() or _is_unsigned_sheet(picture)
    except (OSError, SyntaxError, ValueError):  # Pillow raises SyntaxError for a file that is not a PNG
        return False


def _is_unsigned_sheet(picture: Any) -> bool:
    """Whether it is a grid of labelled tiles, without metadata, whose first tile has the background at both sides."""
    width, height = picture.size
    if picture.mode != "RGB" or picture.info or max(width, height) > _OLD_WIDEST:
        return False
    sides = (side for side in range(_OLD_TILE, 0, -1) if width % side == height % (side + _OLD_LABEL) == 0)
    side = next((side for side in sides if side == min(_OLD_TILE, _OLD_WIDEST // (width // side))), 0)
    return side > 0 and bool((np.asarray(picture)[:side, [0, side - 1]] == _OLD_BACKGROUND).all())


def save_png(pixels: Ints, path: Path, force: bool = False) -> None:
    """Save a contact sheet from (height, width, 3) RGB bytes, bottom row first."""
    from PIL import Image
    from PIL.PngImagePlugin import PngInfo

    check_sheet_path(path, force)
    (metadata := PngInfo()).add_text(*_SIGNATURE)
    with writing(path), atomic_file(path) as scratch:
        Image.fromarray(pixels[::-1]).save(scratch, "PNG", compress_level=3, pnginfo=metadata)


def png_bytes(pixels: Ints) -> bytes:
    """Encode (height, width, channels) bytes, bottom row first."""
    from PIL import Image

    Image.fromarray(pixels[::-1]).save(file := BytesIO(), "PNG")
    return file.getvalue()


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
    """Draw centred text, shrunk to fit. Return its (height, width) coverage from 0 to 1, bottom row first."""
    from PIL import Image, ImageDraw

    size = int(0.6 * height)
    length = _font(size, text.isascii()).getlength(text)
    font = _font(max(int(size * min(1, 0.94 * width / max(length, 1))), 1), text.isascii())
    picture = Image.new("L", (width, height))
    ImageDraw.Draw(picture).text((width / 2, height / 2), text, fill=255, font=font, anchor="mm")
    return np.asarray(picture, np.float32)[::-1] / 255
