"""Embedding a graph that has no features."""

from ._entry import embed as embed
from ._entry import score_embedding as score_embedding
from ._result import GraphEmbedding as GraphEmbedding
from ._scores import EmbeddingScores as EmbeddingScores
from ._supervised import EMBEDDING_SCHEDULE as EMBEDDING_SCHEDULE
from ._supervised import EmbeddingModel as EmbeddingModel
from ._supervised import fit_featureless as fit_featureless
