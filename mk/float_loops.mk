# The float32 loops are plain C that the compiler vectorizes. These flags change no result: they
# honour `omp simd`, and let both sides of a conditional be computed.
$(BUILD)/src/ops/float_loops.o: LANGUAGE += -fopenmp-simd -fno-trapping-math
