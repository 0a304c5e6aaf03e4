title: Fitted and stored in format 1
data: {path: rows.csv, target: y, positive: left, id: id, strata: [plan]}
design: {test: 0.25, folds: 3, repeats: 2, inner_folds: 2, budget: 2, threshold: {tune: f1}, ledger: ledger}
metrics: {margin: 0.01}
candidates:
  logistic: {family: logistic}
  boosting: {family: boosting, params: {max_iter: 25, max_leaf_nodes: 8}, search: {learning_rate: [0.1, 0.3]}}
signoff: [Approver]
