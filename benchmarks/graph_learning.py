"""Label spreading and clustering on the L1 graph and on its peers, as Markdown tables.

Every graph is tried at several settings, and all are shown. It needs Yale B and ORL, which it finds
or downloads, and takes under a minute.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.cluster import SpectralClustering
from sklearn.metrics import normalized_mutual_info_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.semi_supervised import LabelSpreading

from jsrdr import knn_graph, load_dataset
from jsrdr.experiments import Table, split_per_class
from jsrdr.graphs import l1_kernel, unit_rows

DATABASES = {"orl": "ORL", "yaleb": "Yale B"}
SPLITS, LABELS_A_PERSON, NEW_A_PERSON = 10, 2, 2
PENALTIES, NEIGHBOURS, ALPHAS = (0.01, 0.1), (2, 3, 5), (0.2, 0.8)


def remembered(kernel):
    """The kernel, computed once for each second argument. The first must stay the same."""
    known = {}

    def lookup(X, Y):
        key = Y.tobytes()
        if key not in known:
            known[key] = kernel(X, Y)
        return known[key]

    return lookup


def knn_kernel(X, Y, k):
    """The symmetric kNN graph. A new image is joined to its nearest neighbour alone."""
    if X is Y:
        return knn_graph(X, n_neighbors=k)
    return NearestNeighbors(n_neighbors=1).fit(X).kneighbors_graph(Y).T


def graphs(pixels):
    """Each graph's name, its samples, and its kernel. The L1 graph ignores the rows' lengths."""
    for penalty in PENALTIES:
        yield f"L1, penalty {penalty}", pixels, partial(l1_kernel, penalty=penalty)
    for scaling, X in scalings(pixels).items():
        for k in NEIGHBOURS:
            yield f"kNN, k = {k}, {scaling}", X, partial(knn_kernel, k=k)


def scalings(pixels):
    return {"raw pixels": pixels, "unit rows": unit_rows(pixels)}


def spreading(pixels, y):
    """Each split's accuracy on the unlabelled images at each alpha, and on new ones at the last."""
    new, seen = split_per_class(y, NEW_A_PERSON, random_state=0)
    splits = [split_per_class(y[seen], LABELS_A_PERSON, seed) for seed in range(SPLITS)]
    for scaling, X in scalings(pixels).items():
        for labelled, rest in splits:
            nearest = KNeighborsClassifier(1).fit(X[seen[labelled]], y[seen[labelled]])
            scores = [nearest.score(X[seen[rest]], y[seen[rest]])] * len(ALPHAS)
            yield f"No graph: nearest neighbour, {scaling}", *scores, nearest.score(X[new], y[new])
    for name, X, kernel in graphs(pixels):
        model = LabelSpreading(kernel=remembered(kernel), max_iter=200)
        for _, rest in splits:
            labels, scores = y[seen], []
            labels[rest] = -1
            for alpha in ALPHAS:
                found = model.set_params(alpha=alpha).fit(X[seen], labels).transduction_
                scores.append(np.mean(found[rest] == y[seen[rest]]))
            yield name, *scores, model.score(X[new], y[new])


def clustering(pixels, y):
    """The normalised mutual information with the people, for two ways to assign the clusters."""
    for name, X, kernel in graphs(pixels):
        W, scores = kernel(X, X), []
        for way in "kmeans", "cluster_qr":
            model = SpectralClustering(
                y.max() + 1, affinity="precomputed", assign_labels=way, random_state=0
            )
            scores.append(normalized_mutual_info_score(y, model.fit_predict(W)))
        yield name, *scores


def table(study, columns, caption):
    parts = []
    for name, title in DATABASES.items():
        faces = load_dataset(name)
        people = np.unique(faces.y, return_inverse=True)[1]
        headings = ["Graph", *(f"{title}, {column}" for column in columns)]
        scores = pd.DataFrame(study(faces.X, people), columns=headings)
        parts.append(100 * scores.groupby("Graph", sort=False).mean())
    return Table(pd.concat(parts, axis=1).map("{:.1f}".format), caption)


if __name__ == "__main__":
    # A kNN graph falls into pieces, and an image in a piece with no label counts as an error.
    warnings.filterwarnings("ignore", "Graph is not fully connected|invalid value")
    columns = [*(f"alpha {alpha}" for alpha in ALPHAS), "new"]
    print(table(spreading, columns, f"Mean accuracy (%) over {SPLITS} splits."), end="\n\n")
    print(table(clustering, ["k-means", "QR"], "Normalised mutual information (%)."))
