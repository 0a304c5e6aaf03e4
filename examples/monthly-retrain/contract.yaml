title: Missed first payments
purpose: Ranks new loans by the risk that the first payment is missed.
governance: {owner: Credit risk}
data:
  path: loans.csv
  target: missed
  id: loan
  time: day
  label_delay: 30 days    # the first payment falls due a month later
  # ignore: bureau_score
design:
  test: {last: 30 days}   # each month brings a fresh test set
metrics: {primary: roc_auc}
candidates:
  scorecard: {family: logistic}
monitoring:
  window: 30 days
  owner: Credit risk
  action: Refer new loans to an underwriter, and retrain.
signoff: [Approver]
# accept: [{check: earlier_rejection, because: Underwriting has agreed to be the fallback.}]
