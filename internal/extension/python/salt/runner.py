"""Runs runners from a controller."""
from brine_host import channel, injected


class RunnerClient:
    _question = {}

    def __init__(self, opts=None, context=None):
        self.opts = injected.opts

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass

    def cmd(self, fun, arg=None, pub_data=None, kwarg=None, print_event=True, full_return=False):
        injected.fetched["acted"] = True
        result = channel.ask("runner", name=fun, args=arg or [], kwargs=kwarg or {}, full_return=True, **self._question)
        return result if full_return else result["return"]

    def cmd_sync(self, low, timeout=None, full_return=False):
        kwarg = {key: item for key, item in low.items() if key not in ("fun", "arg", "kwarg")}
        return self.cmd(low["fun"], low.get("arg"), kwarg=dict(kwarg, **low.get("kwarg", {})), full_return=full_return)


Runner = RunnerClient
