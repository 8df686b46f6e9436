"""Fitting models on patterns, and compiling them to ONNX."""
