"""Label many rows from a few labels, and know how far to trust the result."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewlabel.active import ActiveLearner as ActiveLearner
    from fewlabel.auto import AutoClassifier as AutoClassifier
    from fewlabel.label_errors import find_label_errors as find_label_errors
    from fewlabel.messages import FewlabelWarning as FewlabelWarning
    from fewlabel.methods.consensus_denoiser import ConsensusDenoiser as ConsensusDenoiser
    from fewlabel.methods.consensus_growth import (
        ConsensusGrowthClassifier as ConsensusGrowthClassifier,
    )
    from fewlabel.methods.cple import CPLEClassifier as CPLEClassifier
    from fewlabel.methods.label_propagation import LabelPropagation as LabelPropagation
    from fewlabel.methods.label_spreading import LabelSpreading as LabelSpreading
    from fewlabel.methods.mcpl import MCPLClassifier as MCPLClassifier
    from fewlabel.methods.poisson import PoissonLearning as PoissonLearning
    from fewlabel.methods.random_walk import RandomWalk as RandomWalk
    from fewlabel.methods.ransac import RansacSelfTrainingClassifier as RansacSelfTrainingClassifier
    from fewlabel.methods.s3vm import S3VMClassifier as S3VMClassifier
    from fewlabel.methods.self_training import SelfTrainingClassifier as SelfTrainingClassifier
    from fewlabel.methods.tri_training import TriTrainingClassifier as TriTrainingClassifier
    from fewlabel.project.model_file import load as load
    from fewlabel.project.model_file import save as save
    from fewlabel.project.project import Project as Project

__version__ = "0.1.0"

# Names load on first use, so that `fewlabel --help` does not wait for scikit-learn.
_HOMES = {
    "ActiveLearner": "active",
    "AutoClassifier": "auto",
    "CPLEClassifier": "methods.cple",
    "ConsensusDenoiser": "methods.consensus_denoiser",
    "ConsensusGrowthClassifier": "methods.consensus_growth",
    "FewlabelWarning": "messages",
    "LabelPropagation": "methods.label_propagation",
    "LabelSpreading": "methods.label_spreading",
    "MCPLClassifier": "methods.mcpl",
    "PoissonLearning": "methods.poisson",
    "Project": "project.project",
    "RandomWalk": "methods.random_walk",
    "RansacSelfTrainingClassifier": "methods.ransac",
    "S3VMClassifier": "methods.s3vm",
    "SelfTrainingClassifier": "methods.self_training",
    "TriTrainingClassifier": "methods.tri_training",
    "find_label_errors": "label_errors",
    "load": "project.model_file",
    "save": "project.model_file",
}
_SUBMODULES = (
    "active",
    "cluster",
    "auto",
    "datasets",
    "features",
    "graph",
    "model_selection",
    "plot",
)

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"fewlabel.{_HOMES[name]}"), name)
    if name in _SUBMODULES:
        return import_module(f"fewlabel.{name}")
    raise AttributeError(f"module 'fewlabel' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBMODULES, "__version__"]
