"""One short file per model."""

from pkgutil import resolve_name

from headrow.models.model import Model

MODELS: dict[str, Model] = {
    "combined": resolve_name("headrow.models.combined:MODEL"),
    "gblup": resolve_name("headrow.models.gblup:MODEL"),
    "gxe": resolve_name("headrow.models.gxe:MODEL"),
    "differences": resolve_name("headrow.models.differences:MODEL"),
    "structured": resolve_name("headrow.models.structured:MODEL"),
    "line-mean": resolve_name("headrow.models.line_mean:MODEL"),
}
