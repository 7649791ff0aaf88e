"""The comparison of every operator with onnxruntime on edge values."""
