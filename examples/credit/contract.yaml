title: Application scorecard
purpose: Ranks loan applications by their risk of default.
governance: {owner: Credit risk}
data:
  path: loans.csv
  id: application
  target: outcome
  positive: defaulted
  protected: sex
design:
  threshold: 0.3   # decline at a 30% risk or more
metrics:
  primary: gini
  because: The cut-off moves with risk appetite, so the whole ranking counts.
  secondary: [ks, brier]
candidates:
  scorecard: {family: logistic}
  boosting: {family: boosting}
constraints:
  - {metric: selection_ratio, by: sex, min: 0.8}
  - {metric: ks, min: 0.3}
