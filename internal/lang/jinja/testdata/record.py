"""Rewrites jinja2.txt with what Jinja2 gives for each template in it.

A line is a template, with a line break written as a pilcrow, then " => " and
the output, or FAILS. A template that starts with "trim:" runs with trim_blocks,
lstrip_blocks and line statements; one that starts with "lenient:" allows undefined values.
"""
import pathlib

import jinja2.sandbox

FILES = {
    "base": "<{% block a %}A{% endblock %}|{% block b %}B{{ x | default('') }}{% endblock %}>",
    "lib": "text{% set v = [y | default(0)] %}{% set _hidden = 1 %}{% macro m() %}{{ v }}{% endmacro %}",
}
path = pathlib.Path(__file__).with_name("jinja2.txt")
lines = []
for line in path.read_text().splitlines():
    source = line.split(" => ")[0]
    options = {"undefined": jinja2.StrictUndefined}
    if source.startswith("trim:"):
        options.update(trim_blocks=True, lstrip_blocks=True, line_statement_prefix="%%", line_comment_prefix="##")
    if source.startswith("lenient:"):
        options = {}
    env = jinja2.sandbox.SandboxedEnvironment(
        loader=jinja2.DictLoader(FILES), extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], **options
    )
    try:
        output = env.from_string(source.replace("¶", "\n")).render().replace("\n", "¶")
    except Exception:
        output = "FAILS"
    lines.append(f"{source} => {output}\n")
path.write_text("".join(lines))
