"""Makes the embedded sources importable, then serves brine. `first` is brine's first line, and `source` has the rest."""
import importlib
import importlib.machinery
import sys
import types

SOURCES = first["sources"]


class StandIn(types.ModuleType):
    """Has its submodules as attributes, as a Salt that is running has imported them all."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        full = self.__name__ + "." + name
        if self.__name__.startswith("salt.modules."):
            return importlib.import_module("brine_host.injected").built_in(self.__name__[len("salt.modules."):], name)
        if find(full):
            return importlib.import_module(full)
        raise AttributeError("brine has no stand-in for " + full)


def find(name):
    """Return the file of a module, and whether it is a package, or None."""
    stem = name.replace(".", "/")
    if stem + ".py" in SOURCES:
        return stem + ".py", False
    if name.split(".")[:2] == ["salt", "modules"]:
        return "", name == "salt.modules"
    if any(path.startswith(stem + "/") for path in SOURCES):
        return stem + "/__init__.py", True
    return None


class Importer:
    """Comes before the other finders, so that an installed Salt is never mixed in."""

    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] not in ("salt", "brine_host") or name.startswith("salt.loaded."):
            return None
        found = find(name)
        if not found:
            raise ModuleNotFoundError("brine has no stand-in for " + name, name=name)
        return importlib.machinery.ModuleSpec(name, self, is_package=found[1])

    def create_module(self, spec):
        return StandIn(spec.name)

    def exec_module(self, module):
        path = find(module.__name__)[0]
        exec(compile(SOURCES.get(path, ""), "<brine>/" + path, "exec"), vars(module))


sys.meta_path.insert(0, Importer())
sys.path.extend(first["utils_dirs"])
importlib.import_module("brine_host.serve").main(source, first["log_level"])
