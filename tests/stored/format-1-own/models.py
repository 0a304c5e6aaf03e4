import numpy as np


class LeastSquares:
    def fit(self, X, y):
        self.weights = np.linalg.lstsq(np.c_[np.ones(len(X)), X], y)[0]
        return self

    def predict(self, X):
        return np.c_[np.ones(len(X)), X] @ self.weights
