"""Describe a mixed model (`model`, `covariance`), then fit it (`reml`). See docs/methods/mixed-models.md."""
