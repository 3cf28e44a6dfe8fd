"""Writes python.jsonl: what Python 3.11's re does with each pattern.

    python3 record.py [RANDOM_PATTERNS] > python.jsonl
"""
import json
import random
import re
import sys
import warnings

warnings.simplefilter("ignore")
CHOSEN = [
    (r"(?P<a>x)(y)(?P=a)\2", "xyxy"), (r"a\Z", "a\n"), (r"a$", "a\n"), (r"a{,2}", "aaaaa"), (r"a{}|b{,}|c{x}", "a{}bbc{x}"),
    (r"(?a)\w+", "héllo"), (r"\w+", "hé²e\u0301_x"), (r"[[a]", "[a"), (r"[a-z-[b]]", "b]-]"), (r"[[:alpha:]]", "a]"), (r"\_\-\ ", "_- "),
    (r"a*+a", "aaa"), (r"(?>a+)b|a++", "aab aa"), (r"x*", "axbc"), (r"|a", "aa"), (r"\b", "a bé"), (r"\B", ""), (r"(?m)^", "a\nb\n"),
    (r"(?m)^#?\s*Port (\d+)$", "x\n# Port 22\nPort 23\r\n"), (r"(?s).", "\n\r"), (r".", "\n\r"), (r"(?i)[^k]ß", "Kß aẞ"), (r"(?ai)k", "kK\u212a"),
    (r"(?i)(é)\1", "éÉ"), (r"(?i:a)b(?-i:c)", "Abc ABc"), ("(?x) a b # c\n [ ]\\ d", "ab  d"), (r"(<)?a(?(1)>|$)", "<a> <a"),
    (r"(?<=a)b(?!c)", "abc abd"), (r"[^\W\d]+", "ab1_é"), (r"[\W_]+", "a_-b"), (r"[\s\S]+", "a\nb"), (r"\s", "\x1c\x85\u200b"),
    (r"\101\0\x41\u00e9\U0001f600", "A\0Aé😀"), (r"[\b\1]", "\b\1"), (r"😀+(.)", "é😀😀x"), (r"ab😀", "😀ab😀"), (r"abc", "😀😀😀abc"),
    (r"(a)|(b)", "1a2b"), (r"(?:(a)|b)*", "ab"), (r"a(?#c)*", "aa"), (r"\d", "٣3"), (r"[]a]", "]"), (r"[^]a]", "]b"), (r"(?=(.é))", "aéé"),
] + [(bad, "") for bad in r"( ) [ [a a** * ^* \q \1 (a\1) [z-a] [\d-x] a{2,1} (?P<1>a) (?P<a>)(?P<a>) (?P=a) (?<a>b) a(?i) (?z) \x1 \777 (?(2)a) ()(?(1)a|b|c) (?-:a) (?au) \p{L} \z (?#".split()]
TOKENS = r"a a b b A é 😀 - . ^ $ | | * + ? *? +? ?? {2} {,2} {1,} ( ( ) ) ) (?: (?= (?! (?P<n> (?i: (?a: (?s: (?m: (?<=a) (?<!b) [ [^ ] [ab] [^a] \w \W \d \D \s \S \b \B \A \Z \1 \n".split()
REPLACEMENTS = [r"<\g<0>>", r"[\1]", r"\n\-\\", r"\g<1>0", r"\g<n>", r"\101\0", "", r"\q", "\\", r"\2\g<a>"]


def spans(match, text):
    if match:
        return [[len(text[:i].encode()) if i >= 0 else -1 for i in span] for span in match.regs]


def record(pattern, text, replacement, count):
    case = {"pattern": pattern, "text": text, "replacement": replacement, "count": count, "escaped": re.escape(pattern)}
    try:
        compiled = re.compile(pattern)
    except re.error:
        return case
    try:
        sub = compiled.subn(replacement, text, count)
    except (re.error, IndexError):
        sub = None
    case["want"] = [spans(find(text), text) for find in (compiled.match, compiled.search, compiled.fullmatch)] + [
        [spans(m, text) for m in compiled.finditer(text)] or None, sub, compiled.split(text, count)]
    return case


random.seed(1)
cases = [(pattern, text, REPLACEMENTS[0], 0) for pattern, text in CHOSEN]
cases += [(r"(?P<n>a)(?P<a>b)?", "ab a a", replacement, count) for replacement in REPLACEMENTS for count in (0, 2, -1)]
for _ in range(int(sys.argv[1]) if sys.argv[1:] else 300):
    pattern = "".join(random.choices(TOKENS, k=random.randint(1, 7)))
    cases.append((pattern, "".join(random.choices("aaabbAé😀1 -\n", k=random.randint(0, 8))), random.choice(REPLACEMENTS), random.choice([0, 0, 2])))
for case in cases:
    print(json.dumps(record(*case), separators=(",", ":")))
