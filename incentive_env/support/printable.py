"""Users' text, made safe for a terminal."""


def printable(text: str) -> str:
    """`text` with control characters, such as line breaks and escape codes, spelt out."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
