"""PyCaret's leaderboard on five folds, with its own defaults.

Arguments: the table, its target, and the models. Column names that are numbers mean no header.
"""

import sys

import pandas as pd
from lightgbm import LGBMClassifier
from pycaret.classification import compare_models, pull, setup

path, target, *models = sys.argv[1:]
table = pd.read_csv(
    path, header=None if target.isdigit() else 0, skipinitialspace=True, na_values="?"
)
if target.isdigit():
    table.columns = [str(place + 1) for place in table]
table = table.drop(columns="customerID", errors="ignore")
setup(table, target=target, fold=5, session_id=0, html=False, verbose=False)
# The folds already fill every core. LightGBM's threads on top can stall PyCaret for minutes.
booster = LGBMClassifier(n_jobs=1, random_state=0)
models = [booster if name == "lightgbm" else name for name in models]
compare_models(models, sort="AUC", turbo=False, errors="raise", verbose=False)
pull().to_html("scores.html")
