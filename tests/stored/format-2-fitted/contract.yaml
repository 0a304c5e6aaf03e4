title: Fitted with blanks and weights, stored in format 2
data: {path: rows.csv, target: y, positive: left, id: id, weight: w}
design: {test: 0.25, folds: 3, repeats: 2, ledger: ledger}
metrics: {margin: 0.01}
candidates:
  logistic: {family: logistic}
  tree: {family: tree}
signoff: [Approver]
