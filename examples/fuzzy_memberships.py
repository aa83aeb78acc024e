"""
Fuzzy memberships
=================

Of Anderson's irises (Fisher 1936), one species stands apart and two run into each other. A hard
label hides which flowers are in doubt. A membership shows it.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_iris

from skcluster import FuzzyCMeans, plot

iris = load_iris(as_frame=True)
flowers, species = iris.data, iris.target_names[iris.target]

# %%
# The points shrink where the two clusters meet.
model = FuzzyCMeans(3, random_state=0).fit(flowers)
plot.clusters(model, flowers)
print(model.summary().round(2))

# %%
# ``cluster_colors`` gives a plot of your own the same colours. Each bar is a flower.
memberships = pd.DataFrame(model.membership_)
largest = memberships.max(axis=1)
order = pd.DataFrame({"label": model.labels_, "doubt": -largest}).sort_values(["label", "doubt"])
figure, ax = plt.subplots(figsize=(7, 3), layout="constrained")
memberships.loc[order.index].plot.bar(
    stacked=True, width=1, color=plot.cluster_colors(memberships.columns), ax=ax
)
ax.set(xticks=[], ylim=(0, 1), xlabel="Flowers, by cluster", ylabel="Membership")
ax.legend(title="Cluster", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

# %%
# Flowers that land among another species are mostly those that the model was unsure of.
usual_species = pd.Series(species).groupby(model.labels_).transform(lambda names: names.mode()[0])
is_astray = usual_species != species
print(is_astray.groupby(pd.cut(largest, [0, 0.6, 0.8, 1])).agg(flowers="size", astray="sum"))
plt.show()
