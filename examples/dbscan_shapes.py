"""
DBSCAN on shapes
================

Two rings and two crescents among scattered noise, all simulated. k-means cuts across such shapes,
and DBSCAN follows them.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import make_circles, make_moons

from skcluster import DBSCAN, KMeansR, plot

rings = make_circles(900, noise=0.04, factor=0.45, random_state=0)[0]
moons = make_moons(600, noise=0.05, random_state=0)[0] + [2.5, -0.25]
noise = np.random.default_rng(0).uniform([-1.6, -1.6], [5, 1.6], (60, 2))
points = pd.DataFrame(np.vstack([rings, moons, noise]), columns=["x", "y"])

# %%
# The curve rises slowly through the clusters and steeply through the noise. The default ``eps``
# lies between the two.
dbscan = DBSCAN(min_samples=8).fit(points)
plot.knn_distances(dbscan)

# %%
# DBSCAN finds the number of clusters too, and leaves the noise out of them.
figure, (upper, lower) = plt.subplots(2, figsize=(8, 7), layout="constrained")
plot.clusters(KMeansR(4, random_state=0).fit(points), points, ax=upper)
plot.clusters(dbscan, ax=lower)
upper.set(title="k-means", aspect="equal")
lower.set(title="DBSCAN", aspect="equal")
print(dbscan.summary())
plt.show()
