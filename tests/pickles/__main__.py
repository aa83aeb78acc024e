import pickle

import skcluster
from tests.pickles import FOLDER, behaviour, fit_all

folder = FOLDER / skcluster.__version__
folder.mkdir(exist_ok=True)
for name, model, kind in fit_all():
    if not (path := folder / f"{name}.pkl").exists():
        path.write_bytes(pickle.dumps((model, kind, behaviour(model, kind))))
