/* Verification as `convert` and `verify` do it: options, the reference, and the verdict. */
#ifndef CLI_CHECKING_H
#define CLI_CHECKING_H

#include "cli/executor.h"
#include "cli/source.h"
#include "verify/verify.h"

/* A zeroed struct is a verification that was skipped. */
struct checking {
    struct executor executor;
    struct verify_options options;
    struct verification result;
    struct module *reference; /* the source, with its training switches pinned */
    struct source converted;  /* as read back from its files */
};

MUST_CHECK bool checking_open(struct cli *cli, struct checking *checking);
/* `stripped` has run the stripping passes, at least, on a copy of the source's module. */
MUST_CHECK bool checking_pin_reference(struct cli *cli, struct checking *checking,
                                       const struct source *source, const struct pass *stripped);
/* Compares the reference with `checking->converted`, which the caller has opened. */
MUST_CHECK bool checking_run(struct cli *cli, struct checking *checking);
/* The verdict's line, and the keys "verified", "max_error" and "samples". */
void checking_describe(struct cli *cli, const struct checking *checking);
/* Fails a check if nothing was shown. */
MUST_CHECK bool checking_require(const struct checking *checking, struct error *err);
/* Before the source is closed, since the reference is a copy of its module. */
void checking_close(struct checking *checking);

#endif
