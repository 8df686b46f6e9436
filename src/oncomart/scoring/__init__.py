"""Scores from stored ONNX models."""
