from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline


def build(components=5):
    return make_pipeline(PCA(components), LinearDiscriminantAnalysis())


def cost_of_mistakes(y_true, y_pred):
    """The mean cost of a case, where a missed tumour costs ten false alarms."""
    return (10 * (y_true > y_pred) + (y_true < y_pred)).mean()
