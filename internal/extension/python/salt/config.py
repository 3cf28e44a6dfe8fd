"""Gives the settings of the daemon that runs the code, whichever file is named."""
from brine_host import injected


def master_config(path=None, *args, **kwargs):
    return injected.opts.copy()


minion_config = client_config = master_config
