"""From scores to figures with intervals, findings and the regression gate."""
