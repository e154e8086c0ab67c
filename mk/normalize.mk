# Honours `omp simd`, which changes no result.
$(BUILD)/src/ops/nn/normalize.o: LANGUAGE += -fopenmp-simd
