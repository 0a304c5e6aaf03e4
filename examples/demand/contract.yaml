title: Daily demand, a week ahead
purpose: Forecasts each shop's units, for the order that is placed a week earlier.
governance: {owner: Supply planning}
data:
  path: sales.csv
  target: units
  time: day
  strata: shop
design:
  test: {last: 4 weeks}
  gap: 7 days      # the order is placed a week ahead
  window: 2 years
baseline: {column: same_day_last_week}
metrics:
  primary: wape
  because: Every unit too many or too few costs about the same.
  secondary: [mae]
candidates: [ridge, forest, boosting]
