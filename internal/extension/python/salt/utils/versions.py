"""Compares versions."""
import functools
import operator
import re

_OPERATORS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne, ">=": operator.ge, ">": operator.gt}


@functools.total_ordering
class LooseVersion:
    def __init__(self, vstring):
        self.vstring = str(vstring)
        self.version = [int(part) if part.isdigit() else part for part in re.findall("[0-9]+|[A-Za-z]+", self.vstring)]

    def _key(self):
        return tuple((isinstance(part, int), part) for part in self.version)

    def __eq__(self, other):
        return self._key() == type(self)(other)._key()

    def __lt__(self, other):
        return self._key() < type(self)(other)._key()

    def __hash__(self):
        return hash(self._key())

    def __str__(self):
        return self.vstring


class Version(LooseVersion):
    """Takes 1.0 as 1, and 1.0rc1 as earlier."""

    def _key(self):
        release = next((i for i, part in enumerate(self.version) if isinstance(part, str)), len(self.version))
        numbers, rest = self.version[:release], self.version[release:]
        while numbers and numbers[-1] == 0:
            numbers.pop()
        stage = {"dev": -4, "a": -3, "alpha": -3, "b": -2, "beta": -2, "rc": -1}.get(rest[0].lower(), 1) if rest else 0
        return tuple(numbers), stage, tuple(part for part in rest if isinstance(part, int))


StrictVersion = parse = Version


def version_cmp(first, second, ignore_epoch=False):
    first, second = (LooseVersion(str(text).split(":", 1)[-1] if ignore_epoch else text) for text in (first, second))
    return (first > second) - (first < second)


def compare(ver1="", oper="==", ver2="", cmp_func=None, ignore_epoch=False):
    order = (cmp_func or version_cmp)(ver1, ver2, ignore_epoch=ignore_epoch)
    return order is not None and _OPERATORS[oper](order, 0)


def warn_until(*args, **kwargs):
    """Does nothing: brine has no releases of Salt's to count towards."""


warn_until_date = warn_until
