"""Five families on five folds, and three plots. Arguments: the table and the number of jobs."""

import sys

import pandas as pd
from pycaret.classification import compare_models, plot_model, pull, setup

table = pd.read_csv(sys.argv[1])
table["diagnosis"] = (table["diagnosis"] == "malignant").astype(int)
setup(
    table, target="diagnosis", train_size=0.8, fold=5, normalize=True, session_id=0,
    n_jobs=int(sys.argv[2]), html=False, verbose=False,
)  # fmt: skip
families = ["lr", "knn", "dt", "rf", "rbfsvm"]
best = compare_models(families, sort="AUC", turbo=False, errors="raise", verbose=False)
pull().to_html("scores.html")
for plot in ("auc", "pr", "confusion_matrix"):
    plot_model(best, plot, save=True, verbose=False)
