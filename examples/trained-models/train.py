"""Stands for a team's own training: saves two models, and a table that neither has seen in full."""

import sys
from pathlib import Path

import joblib
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from make_data import customers

here = Path(__file__).parent
accounts = customers(6000, 1).drop(columns=["current_score", "p_churn"])
training = accounts[:2000]
for name, numbers in {
    "current": ["tenure_months", "monthly_charge"],
    "challenger": ["tenure_months", "monthly_charge", "support_calls"],
}.items():
    prepare = make_column_transformer(
        (StandardScaler(), numbers), (OneHotEncoder(handle_unknown="ignore"), ["channel"])
    )
    model = make_pipeline(prepare, LogisticRegression())
    joblib.dump(model.fit(training, training["churned"]), here / f"{name}.joblib")

accounts.to_csv(here / "accounts.csv", index=False)
training[["account"]].to_csv(here / "training_ids.csv", index=False)
customers(500, 2)[accounts.columns.drop("churned")].to_csv(here / "this_week.csv", index=False)
