"""Agreement between raters: reliability, disagreements, the consensus, and validation of suggestion sources."""
