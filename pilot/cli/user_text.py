"""What the user wrote, on the command line or in a file."""

import sys

from pilot.base.errors import UsageError
from pilot.files.text import MAX_DOCUMENT_BYTES, decode_document


def read_words(text: str | None, file: str | None, what: str) -> str:
    if text is not None and file is not None:
        raise UsageError(f"Give the {what} as text or with --from, not both.")
    words = read_document(file) if file is not None else text or ""
    if not any(character.isalnum() for character in words):
        source = f"{file} holds no {what}" if file not in (None, "-") else f"The {what} is empty"
        raise UsageError(
            f"{source}. Say what you want, in quotes{' or with --from FILE' * (what in ('description', 'request'))}."
        )
    return words.strip()


def read_document(file: str) -> str:
    try:
        with open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-") as stream:
            return decode_document(stream.read(MAX_DOCUMENT_BYTES + 1), "Standard input" if file == "-" else file)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
