title: Own code in time order, stored in format 1
data:
  path: rows.csv
  target: y
  task: regression
  id: id
  time: day
design:
  test: 0.25
  folds: 4
  repeats: 1
  training_seeds:
  - 0
  seed: 0
  inner_folds: 3
  budget: 1
  max_steps: 1000
  time_limit: 3600.0
metrics:
  primary: rmse
  secondary:
  - mae
  - r2
  margin: 0.01
  confidence: 0.95
deployment:
  batch_size: 1
candidates:
  ours:
    estimator: models.py:LeastSquares
  tree:
    family: tree
decision:
  criteria:
    rmse:
      weight: 35.0
    mae:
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
