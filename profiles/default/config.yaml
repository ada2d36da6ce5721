# Applies to every run, and wins over --profile: keep its keys out of the other profiles.
scheduler: greedy
rerun-incomplete: true
keep-going: true  # one study's trouble does not stop another
# Snakemake otherwise weighs every waiting job each time that one ends, which costs more than a short fit.
scheduler-subsample: 32
# The short output comes with the library, which a bare checkout has not installed.
__use_yte__: true
__definitions__:
  - from importlib.util import find_spec
?if find_spec("snakemake_logger_plugin_threshline"):
  logger: threshline
