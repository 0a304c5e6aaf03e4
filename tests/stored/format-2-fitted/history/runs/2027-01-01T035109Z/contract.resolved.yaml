title: Fitted with blanks and weights, stored in format 2
data:
  path: rows.csv
  target: y
  task: binary
  positive: left
  id: id
  weight: w
design:
  test: 0.25
  folds: 3
  repeats: 2
  training_seeds:
  - 0
  seed: 0
  inner_folds: 3
  budget: 1
  max_steps: 1000
  time_limit: 3600.0
metrics:
  primary: roc_auc
  secondary:
  - f1
  - balanced_accuracy
  - brier
  margin: 0.01
  confidence: 0.95
deployment:
  batch_size: 1
candidates:
  logistic:
    family: logistic
  tree:
    family: tree
decision:
  criteria:
    roc_auc:
      weight: 35.0
    f1:
      weight: 15.0
    stability:
      weight: 15.0
    latency_p50_ms:
      weight: 10.0
    size_bytes:
      weight: 5.0
    interpretability:
      weight: 10.0
    deployability:
      weight: 5.0
    maintainability:
      weight: 5.0
  shortlist: margin
signoff:
- Approver
document:
  paper: a4
