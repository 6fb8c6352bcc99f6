"""Fitting a model to one trait after another."""

from collections.abc import Callable
from typing import TypeVar

from headrow.models.model import Request
from headrow.models.study import Study
from headrow.parallel import run_tasks

T = TypeVar("T")


def each_trait(function: Callable[[Study, Request, str], T | None], study: Study, request: Request) -> dict[str, T]:
    """What `function` gives for each trait that can be fitted. A final fit spreads them over cores."""
    traits = [trait for trait, records in study.records.items() if records.fittable]
    if request.final:
        outcomes = run_tasks(_one_trait, (function, study, request), traits, "Fitting traits")
    else:
        outcomes = [function(study, request, trait) for trait in traits]
    return {trait: outcome for trait, outcome in zip(traits, outcomes, strict=True) if outcome is not None}


def _one_trait(shared: tuple[Callable[[Study, Request, str], T], Study, Request], trait: str) -> T:
    function, study, request = shared
    return function(study, request, trait)
