title: Three tuned families on the breast-cancer table
purpose: Shows how far the best of a grid flatters a model.
governance: {owner: Pathology analytics}
data:
  path: breast_cancer.csv
  target: diagnosis
design: {test: 0, folds: 5, repeats: 1, seed: 0, budget: 12}
metrics: {primary: accuracy, secondary: [f1, roc_auc]}
candidates:
  logistic:
    family: logistic
    search: {C: [0.001, 0.01, 0.1, 1, 10, 100, 1000]}
  knn:
    family: knn
    search: {n_neighbors: [1, 3, 5, 9, 15, 25, 51]}
  svc:
    estimator: sklearn.svm.SVC
    search: {C: [0.1, 1, 10, 100], gamma: [scale, 0.01, 0.1]}
    ratings: {interpretability: low, deployability: medium, maintainability: medium}
