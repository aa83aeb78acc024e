from skcluster.distance.source import ALL, Source


class MatrixSource(Source):
    """Hands out the entries of a matrix as they are, NaN included."""

    def __init__(self, matrix):
        self.matrix = matrix

    @property
    def shape(self):
        return self.matrix.shape

    def block(self, rows, columns):
        return self.matrix[rows, columns].copy()

    def take(self, rows=ALL, columns=ALL):
        return MatrixSource(self.matrix[rows][:, columns])
