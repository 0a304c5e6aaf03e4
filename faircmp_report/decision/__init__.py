"""The decision: a pure function of the contract and the evidence."""
