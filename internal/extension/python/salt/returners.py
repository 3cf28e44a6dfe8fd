"""What returners share."""
from brine_host import injected, loader


def get_returner_options(virtualname=None, ret=None, attrs=None, defaults=None, **kwargs):
    """Read VIRTUALNAME.KEY from the settings, grains or pillar, under the job's ret_config first."""
    ret, option = ret or {}, injected.Functions("modules", loader.find)["config.get"]
    prefixes = [ret["ret_config"] + "." + virtualname, virtualname] if ret.get("ret_config") else [virtualname]
    options = {}
    for name, key in (attrs or {}).items():
        found = (option(prefix + joint + key, None) for prefix in prefixes for joint in ".:")
        value = next((item for item in found if item is not None), (defaults or {}).get(name))
        if value is not None:
            options[name] = value
    return dict(options, **ret.get("ret_kwargs", {}))
