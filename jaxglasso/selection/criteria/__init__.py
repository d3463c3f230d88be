"""The built-in criteria, one in each module."""

from jaxglasso.selection.criteria.bayes import Bayes
from jaxglasso.selection.criteria.codelength import Codelength
from jaxglasso.selection.criteria.contrast import Contrast
from jaxglasso.selection.criteria.ebic import EBIC
from jaxglasso.selection.criteria.likelihood import Likelihood
from jaxglasso.selection.criteria.stars import StARS
from jaxglasso.selection.criterion import Criterion

CRITERIA: dict[str, type[Criterion]] = {
    criterion_class.name: criterion_class
    for criterion_class in (Contrast, Codelength, Bayes, Likelihood, EBIC, StARS)
}


def create_criterion(criterion: str | Criterion, **parameters: float | None) -> Criterion:
    """Return the criterion of that name with the `parameters` that are not None, or the object."""
    parameters = {key: value for key, value in parameters.items() if value is not None}
    if isinstance(criterion, Criterion):
        for key in parameters:
            raise ValueError(f"With a Criterion object, give {key} to its constructor instead.")
        if not isinstance(getattr(criterion, "name", None), str):
            raise TypeError(f"{type(criterion).__name__} must define the class attribute name.")
        return criterion
    if str(criterion) not in CRITERIA:
        raise ValueError(f"criterion must be one of {', '.join(CRITERIA)}; not {criterion!r}.")
    for key in parameters.keys() - CRITERIA[criterion]().get_parameters().keys():
        raise ValueError(f"{key} does not apply to the criterion {criterion}.")
    return CRITERIA[criterion](**parameters)
