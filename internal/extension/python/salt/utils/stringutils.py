"""Text and bytes."""
import difflib
import fnmatch
import re


def to_bytes(text, encoding=None, errors="strict"):
    if not isinstance(text, (str, bytes, bytearray)):
        raise TypeError("expected text or bytes, not %s" % type(text).__name__)
    return text.encode(encoding or "utf-8", errors) if isinstance(text, str) else bytes(text)


def to_str(text, encoding=None, errors="strict", normalize=False):
    return text if isinstance(text, str) else to_bytes(text).decode(encoding or "utf-8", errors)


to_unicode = to_str


def to_num(text):
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            pass
    return text


def to_none(text):
    return text if str(text).strip() else None


def is_quoted(text):
    return text[0] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else ""


def dequote(text):
    return text[1:-1] if is_quoted(text) else text


def is_hex(text):
    return bool(re.fullmatch("(0[xX])?[0-9a-fA-F]+", text))


def contains_whitespace(text):
    return any(letter.isspace() for letter in text)


def expr_match(line, expr):
    try:
        return fnmatch.fnmatch(line, expr) or bool(re.fullmatch(expr, line))
    except re.error:
        return False


def get_diff(a, b, *args, **kwargs):
    return "".join(difflib.unified_diff([to_str(line) for line in a], [to_str(line) for line in b], *args, **kwargs))
