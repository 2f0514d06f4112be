"""The experiments of Katsman et al. 2023 as printed. docs/experiments.md gives the protocol in words."""
