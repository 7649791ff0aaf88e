eddy_add_library(eddy_onnx eddy_dialects onnx)
