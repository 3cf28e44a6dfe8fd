"""Other names for functions."""
import functools


def alias_function(function, name, doc=None):
    alias = functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))
    alias.__name__, alias.__doc__ = name, doc or function.__doc__
    return alias
