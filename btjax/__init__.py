"""Test whether one scalar reward explains pairwise preferences, for many prompts at once."""

import importlib
from typing import TYPE_CHECKING, Any

from btjax.batching.mapping import map_prompts
from btjax.batching.packing import pack
from btjax.codes import Status, Verdict
from btjax.errors import InputError
from btjax.evidence.assessment import assess
from btjax.evidence.exact_test import exact_test
from btjax.evidence.multiple_testing import combine_tests, q_values
from btjax.fitting.fit import fit
from btjax.fitting.influence import influence
from btjax.games.cyclic_planes import cyclic_planes
from btjax.games.equilibrium import maximal_lottery, nash_policy
from btjax.games.game import borda_scores, exploitability
from btjax.graphs.connectivity import components
from btjax.graphs.incidence import incidence
from btjax.hodge.certificate import certify
from btjax.hodge.completions import completions
from btjax.hodge.obstruction import cycle_basis, obstruction
from btjax.hodge.potential import cyclic_energy, edge_logits, potential
from btjax.hodge.sensitivity import sensitivity
from btjax.hodge.split import decompose
from btjax.hodge.triangles import triangles
from btjax.learning.floor import loss_parts
from btjax.learning.heads import CyclicHead, ScalarHead, judge_logits, pair_logits
from btjax.learning.losses import bradley_terry_loss, dpo_loss
from btjax.learning.training import train
from btjax.models.bradley_terry import log_likelihood, preference_probability
from btjax.models.simulation import simulate
from btjax.planning.next_pairs import next_pairs
from btjax.planning.power import votes_needed
from btjax.workflows.audit import audit
from btjax.workflows.leaderboard import leaderboard
from btjax.workflows.read import read
from btjax.workflows.suggest import suggest

if TYPE_CHECKING:
    from btjax import datasets as datasets
    from btjax import plot as plot
    from btjax.report.page import write_report

# fmt: off
__all__ = [  # noqa: RUF022
    "read", "audit", "leaderboard", "suggest", "write_report",
    "incidence", "components", "cycle_basis",
    "edge_logits", "obstruction", "potential", "cyclic_energy", "decompose", "triangles",
    "certify", "completions", "sensitivity",
    "preference_probability", "log_likelihood", "simulate", "fit", "influence",
    "exact_test", "combine_tests", "q_values", "assess", "next_pairs", "votes_needed",
    "bradley_terry_loss", "dpo_loss", "ScalarHead", "CyclicHead", "pair_logits", "judge_logits",
    "train", "loss_parts",
    "maximal_lottery", "nash_policy", "exploitability", "borda_scores", "cyclic_planes",
    "map_prompts", "pack", "Verdict", "Status", "InputError",
]
# fmt: on


def __getattr__(name: str) -> Any:
    """What needs matplotlib, Jinja2 or pooch is loaded when it is first used."""
    if name in ("datasets", "plot"):
        return importlib.import_module(f"btjax.{name}")
    if name == "write_report":
        return importlib.import_module("btjax.report.page").write_report
    raise AttributeError(f"module 'btjax' has no attribute {name!r}")
