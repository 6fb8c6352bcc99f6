"""The ways to choose a training set."""

from pkgutil import resolve_name

from headrow.training.strategies.strategy import Strategy

STRATEGIES: dict[str, Strategy] = {
    "random": resolve_name("headrow.training.strategies.ranked:RANDOM"),
    "kinship-mean": resolve_name("headrow.training.strategies.ranked:KINSHIP_MEAN"),
    "kinship-median": resolve_name("headrow.training.strategies.ranked:KINSHIP_MEDIAN"),
    "weighted-mean": resolve_name("headrow.training.strategies.ranked:WEIGHTED_MEAN"),
    "weighted-median": resolve_name("headrow.training.strategies.ranked:WEIGHTED_MEDIAN"),
    "weighted-stratified": resolve_name("headrow.training.strategies.stratified:STRATEGY"),
    "cdmean": resolve_name("headrow.training.strategies.precision:CDMEAN"),
    "pevmean": resolve_name("headrow.training.strategies.precision:PEVMEAN"),
}
