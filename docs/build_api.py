"""The text of api.md, from the docstrings. A test keeps the page up to date."""

import inspect
import re
import textwrap
from typing import Any

import btjax
from btjax import datasets, plot

SECTIONS = {
    "Tables": "read audit leaderboard suggest probe write_report",
    "Graphs": "incidence components cycle_basis",
    "Fields": "edge_logits obstruction potential cyclic_energy decompose triangles certify "
    "completions sensitivity",
    "Fitting": "preference_probability log_likelihood simulate fit fit_rankings influence",
    "Evidence": "exact_test voter_test combine_tests q_values e_value assess next_pairs "
    "votes_needed",
    "Reward models": "bradley_terry_loss plackett_luce_loss dpo_loss ScalarHead CyclicHead "
    "pair_logits judge_logits train loss_parts",
    "Games": "regret shrunk_preferences maximal_lottery nash_policy exploitability borda_scores "
    "cyclic_planes",
    "Many prompts": "map_prompts pack",
    "Codes and errors": "Verdict Status InputError",
    "Pictures": " ".join(f"plot.{name}" for name in plot.__all__),
    "Public data": "datasets.fetch datasets.load",
}


def markdown(docstring: str) -> str:
    """Lists for Google's sections, and a code block for its examples."""
    blocks = []
    for block in re.split(r"\n\n(?=\S)", inspect.cleandoc(docstring)):
        title, _, body = block.partition("\n")
        body = textwrap.dedent(body)
        if title == "Examples:":
            block = f"```python\n{body}\n```"
        elif title in ("Args:", "Attributes:", "Raises:"):
            block = re.sub(r"(?m)^(\S+):", rf"- {'Raises ' * (title == 'Raises:')}`\1`:", body)
        elif title == "Returns:":
            block = f"Returns {body[0].lower()}{body[1:]}"
        blocks.append(block)
    return "\n\n".join(blocks)


def signature(fn: Any) -> str:
    """Without annotations, or `self`."""
    parameters = inspect.signature(fn).parameters.values()
    bare = [x.replace(annotation=x.empty) for x in parameters if x.name != "self"]
    return str(inspect.Signature(bare))


def members(kind: type) -> str:
    """A result's docstring, and its properties and methods."""
    lines = [f"**The result.** {markdown(kind.__doc__)}", ""]
    for name in sorted(name for name in dir(kind) if not name.startswith("_")):
        member = inspect.getattr_static(kind, name)
        if doc := hasattr(member, "__get__") and getattr(member, "__doc__", None):
            call = signature(member) if inspect.isfunction(member) else ""
            lines.append(
                f"- `.{name}{call}`: " + " ".join(inspect.cleandoc(doc).split("\n\n")[0].split())
            )
    return "\n".join(lines).rstrip()


def build() -> str:
    """The page. Each kind of result is described where it first occurs."""
    parts = [
        "# API",
        "Built from the docstrings by `python -m docs.build api`; `pytest` runs their examples. "
        "[Library](library.md) has the rules that all the functions share.",
    ]
    described = set()
    for title, names in SECTIONS.items():
        parts.append(f"## {title}")
        for name in names.split():
            module, _, last = name.rpartition(".")
            thing = getattr(dict(plot=plot, datasets=datasets).get(module, btjax), last)
            call = thing.__init__ if inspect.isclass(thing) else thing
            shown = "" if title == "Codes and errors" else signature(call)
            parts += [f"### `{name}`", *[f"`{last}{shown}`"] * bool(shown), markdown(thing.__doc__)]
            result = shown and inspect.signature(call).return_annotation
            result = getattr(result, "__args__", [result])[0]
            own = inspect.isclass(result) and result.__module__.startswith("btjax")
            if own and result not in described:
                described.add(result)
                parts.append(members(result))
    return "\n\n".join(parts) + "\n"
