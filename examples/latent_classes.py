"""
Latent classes of a questionnaire
=================================

Simulated answers of 1,200 commuters of three kinds to six questions, with their age. A tenth of the
answers are missing. ``LatentClass`` finds the number of kinds, and how each one answers.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skcluster import LatentClass, plot

random = np.random.default_rng(0)
kind = random.choice(3, 1200, p=[0.5, 0.3, 0.2])
chances_of_yes = {
    "owns a car": [0.95, 0.3, 0.2],
    "has a season ticket": [0.05, 0.9, 0.2],
    "owns a bicycle": [0.4, 0.3, 0.95],
    "lives in town": [0.2, 0.6, 0.9],
    "minds the rain": [0.2, 0.3, 0.8],
    "reads on the way": [0.05, 0.8, 0.1],
}
answers = pd.DataFrame(
    {
        question: np.where(random.random(1200) < np.take(chances, kind), "yes", "no")
        for question, chances in chances_of_yes.items()
    }
).assign(age=random.normal(np.take([48, 40, 31], kind), 8).round())
answers = answers.mask(random.random(answers.shape) < 0.1)

# %%
# The BIC is highest at three classes.
model = LatentClass(range(1, 7), random_state=0).fit(answers)
plot.bic(model)

# %%
# The fitted chances of "yes" are near the true ones.
print(model.parameters_.xs("yes", level="parameter").round(2))
plot.profiles(model, answers)

# %%
# Two answers are enough for a guess.
print(model.predict_proba([{"owns a car": "no", "reads on the way": "yes"}]).round(2))
plt.show()
