/* Holds a conversion that agrees with its source to tensors that TensorFlow recorded. */
#ifndef VERIFY_EXPECTED_H
#define VERIFY_EXPECTED_H

#include "verify/trial.h"

/*
 * An expected tensor may be an output, or any tensor of the source's main graph. The error names
 * the earliest that differs. Raises the trial's max_error.
 */
MUST_CHECK bool check_expected(struct trial *trial);

#endif
