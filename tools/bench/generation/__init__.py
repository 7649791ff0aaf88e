"""Generators beside onnxruntime-genai, llama.cpp and CTranslate2."""
