"""FlowSOM's clusters for `power.py`. It runs in an environment of its own, and imports nothing of ours.

It reads paths of .npy files from its input, writes each cell's node and metacluster beside each, and
answers with the seconds that the clustering took.
"""

import sys
import time

import numpy as np
from flowsom.models import FlowSOMEstimator

METACLUSTERS = 20

for line in sys.stdin:
    path, start = line.strip(), time.perf_counter()
    model = FlowSOMEstimator(n_clusters=METACLUSTERS, xdim=10, ydim=10, seed=0)
    metaclusters = model.fit_predict(np.load(path))
    seconds = time.perf_counter() - start
    np.save(path, np.array([model.cluster_labels, metaclusters], dtype=np.int64))
    print(seconds, flush=True)
