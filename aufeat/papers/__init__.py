"""The methods of the colour paper and the frequency paper, as estimators with scikit-learn's interface."""
