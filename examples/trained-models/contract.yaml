title: Churn model, second version
purpose: Chooses whom the retention team calls each week.
governance: {owner: Customer analytics}
data: {path: accounts.csv, target: churned, positive: "yes", id: account}
design: {test: 0.3, threshold: 0.3}
metrics: {primary: roc_auc, secondary: [recall, precision]}
incumbent: current
candidates:
  current: {model: current.joblib, trained_on: {ids: training_ids.csv}}
  challenger: {model: challenger.joblib, trained_on: {ids: training_ids.csv}}
constraints:
  - {metric: latency_p50_ms, max: 200}
signoff: [Approver]
