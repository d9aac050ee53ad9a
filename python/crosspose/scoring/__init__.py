"""From raw scores to a decision: fusion, normalisation and thresholds. It sees only arrays."""
