"""Ordered dictionaries."""
from collections import OrderedDict, defaultdict as DefaultOrderedDict
