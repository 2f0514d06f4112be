"""Training on your own graph or matrices, and predicting: what ``geomnn train`` and ``geomnn predict`` call.

The names outside ``__all__`` are the tasks, models and training loop that the estimators and the experiments share.
"""

from ._busemann import BUSEMANN_FOLDS as BUSEMANN_FOLDS
from ._busemann import fit_busemann as fit_busemann
from ._calibration import Calibration as Calibration
from ._embedding import EmbeddingScores, GraphEmbedding, embed, score_embedding
from ._graphs import MANIFOLDS as MANIFOLDS
from ._graphs import GraphModel as GraphModel
from ._graphs import GraphProblem as GraphProblem
from ._graphs import fit_graph as fit_graph
from ._graphs import own_problem as own_problem
from ._loop import Evaluation as Evaluation
from ._loop import History as History
from ._loop import Schedule as Schedule
from ._loop import Task as Task
from ._loop import seeded as seeded
from ._loop import train as train
from ._matrices import FIELDS as FIELDS
from ._matrices import MATRIX_SCHEDULE as MATRIX_SCHEDULE
from ._matrices import METRICS as METRICS
from ._matrices import SPDModel as SPDModel
from ._matrices import fit_matrices as fit_matrices
from ._matrices import matrix_model as matrix_model
from ._own_matrices import chosen_model as chosen_model
from ._predict import predict
from ._results import Prediction, TrainedModel
from ._samples import Samples as Samples
from ._samples import network_input as network_input
from ._samples import relative_weights as relative_weights
from ._tasks import LinkTask as LinkTask
from ._tasks import NodeTask as NodeTask
from ._tasks import SampleTask as SampleTask
from ._tasks import evaluate_classes as evaluate_classes
from ._tasks import outputs as outputs
from ._train import train_graph, train_matrices
from ._validated import NETWORK_FOLDS as NETWORK_FOLDS
from ._validated import fit_validated as fit_validated

__all__ = [
    "EmbeddingScores",
    "GraphEmbedding",
    "Prediction",
    "TrainedModel",
    "embed",
    "predict",
    "score_embedding",
    "train_graph",
    "train_matrices",
]
