"""Five families on five folds, two plots and the HTML. Arguments: the table and the jobs."""

import sys
from pathlib import Path

import pandas as pd
import skore
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

table = pd.read_csv(sys.argv[1])
table, _ = train_test_split(table, test_size=0.2, stratify=table["diagnosis"], random_state=0)
truth = table.pop("diagnosis")
models = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "knn": make_pipeline(StandardScaler(), KNeighborsClassifier(15)),
    "tree": DecisionTreeClassifier(min_samples_leaf=10, random_state=0),
    "forest": RandomForestClassifier(random_state=0),
    "svm": make_pipeline(StandardScaler(), CalibratedClassifierCV(SVC(), cv=3, ensemble=False)),
}
report = skore.evaluate(
    models, table, truth, splitter=5, pos_label="malignant", n_jobs=int(sys.argv[2])
)
report.metrics.roc().plot().savefig("roc.svg")
report.metrics.precision_recall().plot().savefig("precision_recall.svg")
Path("report.html").write_text(report._repr_html_(), encoding="utf-8")
