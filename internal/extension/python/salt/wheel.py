"""Runs wheel functions from a controller."""
from salt.runner import RunnerClient


class WheelClient(RunnerClient):
    _question = {"wheel": True}


Wheel = WheelClient
