"""Published models, compiled unedited and compared with onnxruntime."""
