"""Answers each type of request."""
import inspect
import types

from brine_host import channel, device, injected, loader, wire
from salt.exceptions import CommandExecutionError, SaltInvocationError

Parameter = inspect.Parameter
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def describe(request):
    try:
        module = loader.load(request["kind"], request["path"])
    except loader.Declined as reason:
        return {"protocol": 1, "declined": str(reason)}
    own = vars(module.python)
    return {"protocol": 1, "functions": [
        {
            "kind": module.kind, "name": name, "params": list(_params(function)), "doc": function.__doc__,
            "watch": "mod_watch" in own, "outputter": own.get("__outputter__", {}).get(name.partition(".")[2]),
        }
        for name, function in module.functions.items()
    ]}


def _params(function):
    starred = False
    for param in inspect.signature(function).parameters.values():
        if param.kind == param.KEYWORD_ONLY and not starred:
            yield "*"
        starred = starred or param.kind not in POSITIONAL
        if param.kind in (param.VAR_POSITIONAL, param.VAR_KEYWORD):
            yield ("*" if param.kind == param.VAR_POSITIONAL else "**") + param.name
        elif param.default is param.empty:
            yield param.name
        else:
            yield {"name": param.name, "default": _shown(param.default)}


def _shown(default):
    if isinstance(default, (type(None), str, bytes, int, float, list, tuple, dict)):
        try:
            wire.tag(default)
            return default
        except TypeError:
            pass
    return repr(default)


def call(request):
    module = loader.load(request["kind"], request["path"])
    function = module.functions.get(request["name"])
    if function is None:
        raise CommandExecutionError("%s no longer has %s" % (request["path"], request["name"]))
    args, kwargs = request.get("args", []), request.get("kwargs", {})
    if module.kind == "states":
        return _state(module, function, request, kwargs)
    if module.kind == "proxy":
        if request["name"].partition(".")[2] in ("init", "alive", "shutdown") and args and isinstance(args[0], dict):
            args = [injected.opts.value()][:len(inspect.signature(function).parameters)]
        return device.serve(function, args, kwargs)
    if module.kind == "grains":
        return _with_declared(function, {"grains": injected.grains.copy(), "proxy": device.Proxy(injected.opts, loader.loaded) or None}, spill=False)
    if module.kind not in ("modules", "runners", "engines"):
        return function(*args, **kwargs)
    if module.kind == "runners":
        _prepare_runner(module, request)
    result = _with_named(function, args, kwargs)
    return _drain(result) if isinstance(result, types.GeneratorType) and request.get("direct") else result


def _with_named(function, rest, named):
    """Pass by position what is required or comes before *args, as a caller in Python would."""
    leading = []
    for param in inspect.signature(function).parameters.values():
        by_position = rest or param.default is param.empty or param.kind == param.POSITIONAL_ONLY
        if param.kind not in POSITIONAL or param.name not in named or not by_position:
            break
        leading.append(named.pop(param.name))
    return function(*leading, *rest, **named)


def _with_declared(function, offered, spill):
    """Pass those of the offered arguments that a function names, or with spill all, if it has **kwargs."""
    params = inspect.signature(function).parameters
    if not (spill and any(param.kind == param.VAR_KEYWORD for param in params.values())):
        offered = {name: item for name, item in offered.items() if name in params}
    return function(**offered)


def _drain(generator):
    """Send each item as progress, and return them merged if all are dictionaries, or else listed."""
    items = []
    for item in generator:
        channel.tell("progress", value=item)
        items.append(item)
    if all(isinstance(item, dict) for item in items):
        return {key: value for item in items for key, value in item.items()}
    return items


def _prepare_runner(module, request):
    from salt.utils.event import RunnerEvents

    vars(module.python).update(__jid__=request["jid"], __jid_event__=RunnerEvents(request["jid"]), __user__=request.get("user"))


def _state(module, function, request, kwargs):
    low, own = request["low"], vars(module.python)
    for other in loader.loaded.values():
        if other.kind == "states":
            vars(other.python).update(__low__=low, __env__=request["saltenv"], __instance_id__=str(request["scope"]))
    prepared = "brine.mod_init." + request["path"]
    if "mod_init" in own and not injected.context.get(prepared):
        injected.context[prepared] = own["mod_init"](dict(low))
    if request["watch"]:
        return _with_declared(own["mod_watch"], dict(kwargs, sfun=low["fun"]), spill=True)
    return _with_named(function, [], kwargs)


def render(request):
    """Run a #!py file, or a template."""
    python = types.ModuleType("template")
    own = vars(python)
    own.update(loader.names_for("modules"), __file__=request["name"])
    own.update(__grains__=injected.grains.value(), __pillar__=injected.pillar.value(), __opts__=injected.opts.value())
    own.update({name: own["__%s__" % name] for name in ("salt", "grains", "pillar", "opts")})
    own.update(request["vars"], __env__=request["vars"].get("saltenv"), __sls__=request["vars"].get("sls"))
    exec(compile(request["source"], request["name"], "exec", dont_inherit=True), own)
    if not callable(own.get("run")):
        raise SaltInvocationError("it must define run()")
    return own["run"]()
