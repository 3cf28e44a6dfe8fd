"""YAML, which brine reads and writes, so that PyYAML is not needed."""
from brine_host import channel
from salt.exceptions import CommandExecutionError


class YAMLError(Exception):
    pass


def safe_load(stream):
    text = stream.read() if hasattr(stream, "read") else stream
    try:
        return channel.ask("load_yaml", text=text.decode() if isinstance(text, bytes) else text)
    except CommandExecutionError as error:
        raise YAMLError(str(error)) from None


def safe_dump(data, stream=None, default_flow_style=None, indent=2, width=80, sort_keys=True, allow_unicode=True):
    text = channel.ask("dump_yaml", value=data, flow=default_flow_style, indent=indent, width=width, sort_keys=sort_keys)
    if stream is None:
        return text
    stream.write(text)
    return None


load, dump = safe_load, safe_dump
