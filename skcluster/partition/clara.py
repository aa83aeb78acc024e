"""Where the pickles of version 0.1.0 look for this class."""

from skcluster import CLARA as CLARA
