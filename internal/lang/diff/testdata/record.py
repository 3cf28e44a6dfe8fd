"""Writes difflib.jsonl: python3 record.py > difflib.jsonl. Each character of a and b is one line."""
import difflib
import json
import random

random.seed(1)
for n in range(120):
    long = n % 10 == 0
    alphabet = "aaaaaaaaaabbbbb" + "".join(map(chr, range(48, 123))) if long else "abcdefg"[: 2 + n % 6]
    a = random.choices(alphabet, k=random.randrange(200, 260) if long else random.randrange(30))
    b = list(a)
    for _ in range(random.randrange(6)):
        at = random.randrange(len(b) + 1)
        b[at : at + random.randrange(3)] = random.choices(alphabet, k=random.randrange(3))
    diff = "".join(difflib.unified_diff([c + "\n" for c in a], [c + "\n" for c in b]))
    print(json.dumps({"a": "".join(a), "b": "".join(b), "diff": diff}))
