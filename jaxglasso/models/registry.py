"""The models that `select` accepts by name."""

from jaxglasso.models.adaptive import AdaptiveGraphicalLasso
from jaxglasso.models.graphical_lasso import GraphicalLasso
from jaxglasso.models.latent import LatentGraphicalLasso
from jaxglasso.models.model import Model
from jaxglasso.models.neighborhood import NeighborhoodSelection

MODELS: dict[str, Model] = {
    model.name: model
    for model in (
        GraphicalLasso(),
        AdaptiveGraphicalLasso(),
        LatentGraphicalLasso(),
        NeighborhoodSelection(),
    )
}
JOINT_MODEL_MESSAGE = (
    "A joint fit needs all of its tables: use select_joint. Its selections cannot be resampled; "
    "compare_networks tests the difference between two tables."
)


def get_model(model: str | Model) -> Model:
    """Return the model of that name, or the object itself."""
    if isinstance(model, Model):
        return model
    if model == "joint":
        raise ValueError(JOINT_MODEL_MESSAGE)
    if str(model) not in MODELS:
        raise ValueError(f"model must be one of {', '.join(MODELS)}; not {model!r}.")
    return MODELS[model]
