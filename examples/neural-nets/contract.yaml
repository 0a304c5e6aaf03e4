title: A small and a deep network, five seeds each
purpose: Decides whether the deeper network is worth its size.
governance: {owner: Document capture}
data:
  path: predictions.csv
  target: five_or_more
metrics:
  primary: accuracy
  secondary: [roc_auc, log_loss]
  margin: 0.01
incumbent: small
candidates:
  small:
    columns: [small_s0, small_s1, small_s2, small_s3, small_s4]
    declared: &training
      {trials: 1, steps: 480, batch_size: 64, optimiser: Adam, checkpoint: last step, parameters: 529}
  deep:
    columns: [deep_s0, deep_s1, deep_s2, deep_s3, deep_s4]
    declared: {<<: *training, parameters: 6273}
