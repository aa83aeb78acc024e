"""Methods that work from the dissimilarities to representative rows."""

from skcluster.medoid.clara import CLARA
from skcluster.medoid.fanny import Fanny
from skcluster.medoid.pam import PAM

__all__ = ["CLARA", "PAM", "Fanny"]
