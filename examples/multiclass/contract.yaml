title: Cultivar from a chemical analysis
purpose: Checks that a wine is of the cultivar on its label.
governance: {owner: Quality laboratory}
data:
  path: wine.csv
  target: cultivar
metrics:
  primary: balanced_accuracy
  because: A mistake matters as much for a rare cultivar as for a common one.
  margin: 0.02
candidates: [logistic, knn, tree]
