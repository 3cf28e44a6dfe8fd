"""Starts jobs from a controller, and calls functions on an agent."""
from brine_host import channel, injected, loader
from salt.exceptions import SaltInvocationError

_JOB_OPTIONS = ("subset", "batch", "batch_wait", "ret_config", "ret_kwargs", "delimiter")
# These change only what Salt prints, or how it connects.
_IGNORED = ("jid", "verbose", "show_jid", "show_timeout", "progress", "listen", "expect_minions", "gather_job_timeout", "cli")


class LocalClient:
    def __init__(self, *args, **kwargs):
        self.opts = injected.opts

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass

    def destroy(self):
        pass

    def run_job(self, tgt, fun, arg=(), tgt_type="glob", ret="", timeout=None, jid="", kwarg=None, **options):
        tgt_type = options.pop("expr_form", tgt_type)
        for name in options:
            if name not in _JOB_OPTIONS + _IGNORED and options[name]:
                raise SaltInvocationError("brine's LocalClient does not implement the argument '%s'" % name)
        if not isinstance(fun, str):
            raise SaltInvocationError("brine's LocalClient does not implement compound calls")
        args, kwargs = [], {}
        for item in [arg] if isinstance(arg, str) else arg:
            if isinstance(item, dict) and item.get("__kwarg__"):
                kwargs.update((key, value) for key, value in item.items() if key != "__kwarg__")
            else:
                args.append(item)
        kwargs.update(kwarg or {})
        injected.fetched["acted"] = True
        wanted = {name: options[name] for name in _JOB_OPTIONS if name in options}
        return channel.ask("publish", tgt=tgt, tgt_type=tgt_type, name=fun, args=args, kwargs=kwargs, ret=ret, **wanted)

    def cmd_async(self, tgt, fun, arg=(), tgt_type="glob", ret="", jid="", kwarg=None, **options):
        return self.run_job(tgt, fun, arg, tgt_type, ret, kwarg=kwarg, **options).get("jid", 0)

    def _results(self, jid, timeout, wait=None):
        """Yield each agent's outcome, and None each time that wait passes without one."""
        if not jid:
            return
        stream = channel.Stream("returns", jid=jid, timeout=timeout)
        try:
            for result in iter(lambda: stream.next(wait), False):
                yield result and dict(result, jid=jid)
        finally:
            stream.close()

    def _returns(self, jid, timeout, expect_minions=False, wait=None):
        for result in self._results(jid, timeout, wait):
            if result is None:
                yield None
            elif "ret" in result:
                yield {result.pop("id"): result}
            elif expect_minions:
                yield {result["id"]: {"failed": True}}

    def cmd(self, tgt, fun, arg=(), timeout=None, tgt_type="glob", ret="", jid="", full_return=False, kwarg=None, **options):
        jid = self.cmd_async(tgt, fun, arg, tgt_type, ret, kwarg=kwarg, **options)
        return {
            result.pop("id"): (result if full_return else result["ret"]) if "ret" in result else False
            for result in self._results(jid, timeout)
        }

    def cmd_full_return(self, tgt, fun, arg=(), timeout=None, tgt_type="glob", ret="", verbose=False, kwarg=None, **options):
        return self.cmd(tgt, fun, arg, timeout, tgt_type, ret, full_return=True, kwarg=kwarg, **options)

    def cmd_iter(self, tgt, fun, arg=(), timeout=None, tgt_type="glob", ret="", kwarg=None, **options):
        jid = self.cmd_async(tgt, fun, arg, tgt_type, ret, kwarg=kwarg, **options)
        return self._returns(jid, timeout, options.get("expect_minions"))

    cmd_cli = cmd_iter

    def cmd_iter_no_block(self, tgt, fun, arg=(), timeout=None, tgt_type="glob", ret="", kwarg=None, **options):
        jid = self.cmd_async(tgt, fun, arg, tgt_type, ret, kwarg=kwarg, **options)
        return self._returns(jid, timeout, options.get("expect_minions"), wait=0.05)

    def cmd_subset(self, tgt, fun, arg=(), tgt_type="glob", ret="", kwarg=None, subset=3, **options):
        return self.cmd(tgt, fun, arg, tgt_type=tgt_type, ret=ret, kwarg=kwarg, subset=subset, **options)

    def cmd_batch(self, tgt, fun, arg=(), tgt_type="glob", ret="", kwarg=None, batch="10%", **options):
        for item in self.cmd_iter(tgt, fun, arg, tgt_type=tgt_type, ret=ret, kwarg=kwarg, batch=batch, **options):
            yield {agent: result.get("ret", False) for agent, result in item.items()}

    def get_cli_returns(self, jid, minions=None, timeout=None, *args, **options):
        return self._returns(jid, timeout, options.get("expect_minions"))

    get_iter_returns = get_cli_returns


get_local_client = LocalClient


class Caller:
    def __init__(self, *args, **kwargs):
        self.opts, self.functions = injected.opts, injected.Functions("modules", loader.find)
        self.sminion = self

    def cmd(self, fun, *args, **kwargs):
        if channel.request.get("kind") == "runners":
            return channel.ask("function", name="salt.cmd", args=(fun,) + args, kwargs=kwargs)
        return self.functions[fun](*args, **kwargs)

    function = cmd
