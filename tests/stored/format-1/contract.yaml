title: Stored in format 1
data: {path: rows.csv, target: y, id: id, strata: [side]}
design: {test: 0.3, ledger: ledger}
metrics: {margin: 0.01}
incumbent: old
candidates:
  old: {column: old}
  new: {column: new}
constraints:
  - {metric: recall, min: 0.4}
signoff: [Approver]
