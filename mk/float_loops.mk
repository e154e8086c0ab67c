# These loops are plain C that the compiler vectorizes. The flags change no result: they
# honour `omp simd`, and let both sides of a conditional be computed.
$(BUILD)/src/ops/elementwise/float_loops.o $(BUILD)/src/ops/signal/fourier.o: \
	LANGUAGE += -fopenmp-simd -fno-trapping-math
