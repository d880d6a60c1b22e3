"""Makes a user's image fit to send to a model."""

import io
import warnings
from typing import NamedTuple

from pilot.base.errors import UsageError

# Providers scale anything larger down themselves, and refuse a file of a few megabytes.
_LONGEST_SIDE = 1568
_MOST_PNG_BYTES = 1_500_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".heic")
_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a")


class Picture(NamedTuple):
    data: bytes
    size: tuple[int, int]
    """Of the original."""


def is_image(name: str, data: bytes) -> bool:
    return name.lower().endswith(_ENDINGS) or data.startswith(_STARTS) or data[:4] + data[8:12] == b"RIFFWEBP"


def picture_of(data: bytes, name: str) -> Picture:
    """Upright, small enough, and without its metadata, which may say where a photo was taken."""
    from PIL import Image, ImageOps

    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            Image.open(io.BytesIO(data), formats=_FORMATS) as opened,
        ):
            image = ImageOps.exif_transpose(opened).convert("RGBA")
    except (Image.DecompressionBombWarning, Image.DecompressionBombError) as error:
        raise UsageError(f"{name} has too many pixels. Scale it down.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise UsageError(f"{name} is damaged, or an image of a kind that Pilot cannot read. Save it as PNG.") from error
    size = image.size
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    flat.save(file := io.BytesIO(), "PNG")
    if file.tell() > _MOST_PNG_BYTES:
        flat.save(file := io.BytesIO(), "JPEG", quality=88)
    return Picture(file.getvalue(), size)
