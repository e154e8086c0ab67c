# Honours `omp simd`, which changes no result.
$(BUILD)/src/ops/normalize.o: LANGUAGE += -fopenmp-simd
