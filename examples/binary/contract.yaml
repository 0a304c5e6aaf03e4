title: Breast cancer screening model
purpose: Flags biopsies that are likely to be malignant, so that a pathologist reads them first.
governance: {owner: Pathology analytics}
data:
  path: breast_cancer.csv
  target: diagnosis
  positive: malignant
design:
  threshold: 0.3            # a missed tumour costs more than a second look
metrics:
  primary: roc_auc
  because: Pathologists work down a ranked list.
  secondary: [recall, precision, brier]
candidates: [logistic, tree, boosting]
constraints:
  - {metric: recall, min: 0.9}
  - {metric: latency_p50_ms, max: 200}
conditions: [A pathologist confirms every result.]
