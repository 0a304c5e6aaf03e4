title: Own code in time order, stored in format 1
data: {path: rows.csv, target: y, id: id, time: day}
design: {test: 0.25, folds: 4, ledger: ledger}
metrics: {margin: 0.01}
candidates:
  ours: {estimator: "models.py:LeastSquares"}
  tree: {family: tree}
signoff: [Approver]
