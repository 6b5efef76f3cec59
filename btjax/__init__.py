"""Test whether one scalar reward explains pairwise preferences, for many prompts at once."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from btjax import datasets as datasets
    from btjax import plot as plot
    from btjax.batching.mapping import map_prompts
    from btjax.batching.packing import pack
    from btjax.codes import Status, Verdict
    from btjax.errors import InputError
    from btjax.evidence.assessment import assess
    from btjax.evidence.e_value import e_value
    from btjax.evidence.exact_test import exact_test
    from btjax.evidence.multiple_testing import combine_tests, q_values
    from btjax.evidence.voter_test import voter_test
    from btjax.fitting.fit import fit
    from btjax.fitting.influence import influence
    from btjax.fitting.rankings import fit_rankings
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
    from btjax.learning.losses import bradley_terry_loss, dpo_loss, plackett_luce_loss
    from btjax.learning.training import train
    from btjax.models.bradley_terry import log_likelihood, preference_probability
    from btjax.models.simulation import simulate
    from btjax.planning.next_pairs import next_pairs
    from btjax.planning.power import votes_needed
    from btjax.report.page import write_report
    from btjax.workflows.audit import audit
    from btjax.workflows.leaderboard import leaderboard
    from btjax.workflows.probe import probe
    from btjax.workflows.read import read
    from btjax.workflows.suggest import suggest

# fmt: off
__all__ = [  # noqa: RUF022
    "read", "audit", "leaderboard", "suggest", "probe", "write_report",
    "incidence", "components", "cycle_basis",
    "edge_logits", "obstruction", "potential", "cyclic_energy", "decompose", "triangles",
    "certify", "completions", "sensitivity",
    "preference_probability", "log_likelihood", "simulate", "fit", "fit_rankings", "influence",
    "voter_test",
    "exact_test", "combine_tests", "q_values", "e_value", "assess", "next_pairs", "votes_needed",
    "bradley_terry_loss", "plackett_luce_loss", "dpo_loss",
    "ScalarHead", "CyclicHead", "pair_logits", "judge_logits", "train", "loss_parts",
    "maximal_lottery", "nash_policy", "exploitability", "borda_scores", "cyclic_planes",
    "map_prompts", "pack", "Verdict", "Status", "InputError",
]
# fmt: on

# A name is loaded when it is first used, so that the command can answer Ctrl-C before JAX loads.
_MODULES = {
    "batching.mapping": "map_prompts",
    "batching.packing": "pack",
    "codes": "Status Verdict",
    "errors": "InputError",
    "evidence.assessment": "assess",
    "evidence.e_value": "e_value",
    "evidence.exact_test": "exact_test",
    "evidence.voter_test": "voter_test",
    "evidence.multiple_testing": "combine_tests q_values",
    "fitting.fit": "fit",
    "fitting.influence": "influence",
    "fitting.rankings": "fit_rankings",
    "games.cyclic_planes": "cyclic_planes",
    "games.equilibrium": "maximal_lottery nash_policy",
    "games.game": "borda_scores exploitability",
    "graphs.connectivity": "components",
    "graphs.incidence": "incidence",
    "hodge.certificate": "certify",
    "hodge.completions": "completions",
    "hodge.obstruction": "cycle_basis obstruction",
    "hodge.potential": "cyclic_energy edge_logits potential",
    "hodge.sensitivity": "sensitivity",
    "hodge.split": "decompose",
    "hodge.triangles": "triangles",
    "learning.floor": "loss_parts",
    "learning.heads": "CyclicHead ScalarHead judge_logits pair_logits",
    "learning.losses": "bradley_terry_loss dpo_loss plackett_luce_loss",
    "learning.training": "train",
    "models.bradley_terry": "log_likelihood preference_probability",
    "models.simulation": "simulate",
    "planning.next_pairs": "next_pairs",
    "planning.power": "votes_needed",
    "report.page": "write_report",
    "workflows.audit": "audit",
    "workflows.leaderboard": "leaderboard",
    "workflows.probe": "probe",
    "workflows.read": "read",
    "workflows.suggest": "suggest",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
_SUBMODULES = "datasets", "plot"


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"btjax.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'btjax' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"btjax.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_SUBMODULES})
