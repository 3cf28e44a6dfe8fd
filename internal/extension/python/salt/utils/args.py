"""Arguments."""
import inspect
import shlex
import types

from salt.exceptions import SaltInvocationError


def clean_kwargs(**kwargs):
    return {name: value for name, value in kwargs.items() if not name.startswith("__")}


def invalid_kwargs(invalid, raise_exc=True):
    message = "These keyword arguments are not valid: " + ", ".join(invalid)
    if raise_exc:
        raise SaltInvocationError(message)
    return message


def shlex_split(text, **kwargs):
    return shlex.split(text, **kwargs) if isinstance(text, str) else text


def split_input(value, mapper=None):
    items = value if isinstance(value, list) else [item.strip() for item in str(value).split(",")]
    return [mapper(item) for item in items] if mapper else list(items)


def test_mode(**kwargs):
    return any(name.lower() == "test" and str(value).lower() in ("true", "1") for name, value in kwargs.items())


def get_function_argspec(function, is_class_method=None):
    spec = inspect.getfullargspec(inspect.unwrap(function))
    return types.SimpleNamespace(args=spec.args, varargs=spec.varargs, keywords=spec.varkw, defaults=spec.defaults)
