"""Text made fit to show: shortened, counted, well formed."""


def well_formed(text: str) -> str:
    return text.encode("utf-8", "replace").decode()


def clipped(text: str, characters: int) -> str:
    """The text, or its head and tail with a note of what lies between."""
    if len(text) <= characters:
        return text
    half = max(characters // 2 - 25, 0)
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[len(text) - half :]}"


def one_line(text: str, characters: int = 72) -> str:
    line = " ".join(text.split())
    return line if len(line) <= characters else line[: characters - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith(("x", "ch")) else "s")


def money(dollars: float) -> str:
    return f"${dollars:,.2f}" if dollars >= 0.01 or not dollars else f"${dollars:.4f}"
