"""HTTP, through brine's http.query."""
from brine_host import injected


def query(url, method="GET", opts=None, **kwargs):
    return injected.built_in("http", "query")(url, method=method, **kwargs)
