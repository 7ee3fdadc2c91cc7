"""Compiled kernels. They know arrays only: Python validates and allocates, kernels fill."""
