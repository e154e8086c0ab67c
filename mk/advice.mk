# Follows the advice that tf2js prints. PYTHON must have TensorFlow, Keras 3 and tf_keras.
.PHONY: test-advice test-advice-2 test-advice-3

test-advice: test-advice-2 test-advice-3 ## Run the Python snippets that refusals print, with TensorFlow

test-advice-2 test-advice-3: test-advice-%: $(BUILD)/tf2js
	$(Q)TF_CPP_MIN_LOG_LEVEL=3 $(PYTHON) -B tests/advice/follow.py --keras $* --program $<
