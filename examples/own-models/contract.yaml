title: Our own model against two families
purpose: Shows a pipeline and a metric of your own beside a built-in family.
governance: {owner: Pathology analytics}
data:
  path: breast_cancer.csv
  target: diagnosis
design: {repeats: 2, budget: 3, time_limit: 60}
metrics:
  primary: roc_auc
  secondary: ["models.py:cost_of_mistakes", f1]
candidates:
  logistic: {family: logistic}
  tree: {family: tree}
  components:
    estimator: "models.py:build"
    search: {components: [2, 5, 10]}
    ratings: {interpretability: medium, deployability: high, maintainability: high}
