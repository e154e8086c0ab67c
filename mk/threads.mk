# The threaded code under ThreadSanitizer.

THREADS := BUILD=build/threads CFLAGS='-O1 -g1' VARIANT_FLAGS=-fsanitize=thread

.PHONY: test-threads

# With randomized addresses, the sanitizer cannot lay out its memory on recent kernels.
test-threads: node_modules ## Run the threaded code under ThreadSanitizer
	$(MAKE) $(THREADS) all
	TF2JS=build/threads/tf2js TSAN_OPTIONS=halt_on_error=1 setarch -R \
		node --test --test-reporter=spec tests/cli/threads.test.mjs
