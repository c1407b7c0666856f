build/samples/cuda-models: SAMPLE_LIBS = -lcublas
