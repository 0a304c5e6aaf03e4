title: Trained elsewhere, stored in format 2
data: {path: rows.csv, target: y, positive: left, id: id}
design: {test: 0.25, ledger: ledger}
metrics: {margin: 0.01}
incumbent: prod
candidates:
  prod: {model: prod.joblib, declared: {held_out: true, trials: 1}}
  next: {model: next.joblib, declared: {held_out: true, trials: 1}}
signoff: [Approver]
