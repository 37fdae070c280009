"""The public scikit-learn estimators. Importing them loads scikit-learn."""

from junkward.classifier.estimators.bayes import GrahamClassifier, NaiveBayesClassifier
from junkward.classifier.estimators.brods import BRODSClassifier

__all__ = ["BRODSClassifier", "GrahamClassifier", "NaiveBayesClassifier"]
