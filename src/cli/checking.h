/* Verification as `convert` and `verify` do it: options, the reference, and the verdict. */
#ifndef CLI_CHECKING_H
#define CLI_CHECKING_H

#include "cli/data.h"
#include "cli/executor.h"
#include "cli/source.h"
#include "verify/verify.h"

/* A zeroed struct is a verification that was skipped. */
struct checking {
    struct executor executor;
    struct verify_options options;
    struct data data;
    struct verification result;
    struct score score;       /* where there were several samples */
    struct module *reference; /* the source, with its training switches pinned */
    struct source converted;  /* as read back from its files */
};

MUST_CHECK bool checking_open(struct cli *cli, struct checking *checking);
/* `stripped` has run the stripping passes, at least, on a copy of the source's module. */
MUST_CHECK bool checking_pin_reference(struct cli *cli, struct checking *checking,
                                       const struct source *source, const struct pass *stripped);
/* Opens `checking->converted`, in place of any that was open. */
MUST_CHECK bool checking_read_back(struct cli *cli, struct checking *checking, const char *path);
/* Compares it with the reference, on the user's data and feeds, else on made-up inputs. */
MUST_CHECK bool checking_run(struct cli *cli, struct checking *checking);
/* The same on these samples, and within a budget. */
MUST_CHECK bool checking_measure(struct cli *cli, struct checking *checking,
                                 const struct samples *samples, double budget);
/* The verdict's line, and the keys "verified", "max_error" and "samples". */
void checking_describe(struct cli *cli, const struct checking *checking);
/* Fails a check if nothing was shown. */
MUST_CHECK bool checking_require(const struct checking *checking, struct diagnostic *err);
/* Before the source is closed, since the reference is a copy of its module. */
void checking_close(struct checking *checking);

#endif
