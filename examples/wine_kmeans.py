"""
Wine by k-means
===============

Thirteen chemical measurements of 178 Italian wines (Forina and others; UCI Machine Learning
Repository). Can k-means find the three cultivars without being told of them?
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from skcluster import KMeansR, Scale, plot
from skcluster.selection import ClusterCountSearch

wine, cultivar = load_wine(return_X_y=True, as_frame=True)

# %%
# Proline runs into the thousands and hue stays near 1, so scale first. The sum of squares always
# falls as k grows; the elbow is where it stops falling fast.
kmeans = make_pipeline(Scale(), KMeansR(random_state=0))
search = ClusterCountSearch(kmeans, range(1, 11), criterion="elbow").fit(wine)
plot.criterion(search)
print(search.summary().round(2))

# %%
# The map shows two of thirteen dimensions, and its axes say how much of the variance that is.
plot.clusters(search, wine, outline="ellipse")

# %%
# Clusters are numbered arbitrarily, so compare them with the cultivars by a confusion table, or by
# an index that ignores the numbering.
confusion = pd.crosstab(search.labels_, cultivar, rownames=["cluster"], colnames=["cultivar"])
print(confusion)
print(f"Adjusted Rand index: {adjusted_rand_score(cultivar, search.labels_):.2f}")

# %%
# What sets each cluster apart?
plot.profiles(search, wine)
plt.show()
