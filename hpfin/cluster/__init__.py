"""Distances, trees and k-means, on either device. Only ``KMeans`` imports scikit-learn."""

from typing import TYPE_CHECKING

from hpfin.cluster.distances import pairwise_distances
from hpfin.lazy import loader

if TYPE_CHECKING:
    from hpfin.cluster.hierarchy import cut, linkage
    from hpfin.cluster.kmeans import KMeans
    from hpfin.cluster.symbols import SymbolClusters, cluster_symbols
else:
    __getattr__ = loader(
        __name__,
        {
            "cut": "hierarchy",
            "linkage": "hierarchy",
            "KMeans": "kmeans",
            "SymbolClusters": "symbols",
            "cluster_symbols": "symbols",
        },
    )

__all__ = ["KMeans", "SymbolClusters", "cluster_symbols", "cut", "linkage", "pairwise_distances"]
