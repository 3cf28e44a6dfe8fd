"""Decorators."""
import functools
import importlib


def _met(dependency, function):
    if not isinstance(dependency, str):
        return bool(dependency)
    if dependency in function.__globals__:
        return True
    try:
        return bool(importlib.import_module(dependency))
    except ImportError:
        return False


def depends(*dependencies, fallback_function=None):
    """Leave a function out unless each dependency is true, or names a module that is there."""

    def decorate(function):
        if all(_met(dependency, function) for dependency in dependencies):
            return function
        if fallback_function:
            return functools.partial(fallback_function)
        function.brine_unavailable = True
        return function

    return decorate


def memoize(function):
    results = {}

    @functools.wraps(function)
    def remembering(*args, **kwargs):
        key = repr((args, sorted(kwargs.items())))
        if key not in results:
            results[key] = function(*args, **kwargs)
        return results[key]

    return remembering
