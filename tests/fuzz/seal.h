/* Puts right the checksums of a mutated file, which would else stop it at the door. */
#ifndef FUZZ_SEAL_H
#define FUZZ_SEAL_H

#include "bundle.h"

/* Goes by the name: .index, .tfrecord, or .example for one record without its frame. */
void seal(const struct bundled_file *file, struct text *sealed);

#endif
