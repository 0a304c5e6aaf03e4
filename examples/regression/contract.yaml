title: Diabetes progression after one year
purpose: Helps a clinic plan follow-up visits.
governance: {owner: Clinical research}
data:
  path: diabetes.csv
  target: progression
metrics:
  primary: mae
  because: Planning suffers in proportion to the error.
  secondary: [rmse, r2]
  margin: 2%
candidates: [linear, ridge, knn, svm]
