/*
 * Finds what is wrong with each shard, and why. A shard is compared with its recorded size and
 * digest, or else with the size that it would have if its group were cut into equal parts.
 */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <strings.h>

#include "base/mention.h"
#include "base/path.h"
#include "check/parts.h"
#include "formats/file_facts.h"

enum {
    USUAL_SHARD_SIZE = 4 << 20,
    SIZES_TRIED = 4,
    /* Random weights hold CR LF once in 64 KiB, so this many bytes almost surely do. */
    SURE_TO_HOLD_CRLF = 1 << 20,
};

struct shard {
    const struct manifest_shard *entry;
    char *path;
    struct file_facts facts, inflated;
    uint64_t expected_size;
};

struct shard_check {
    const struct model_json *json;
    const struct check_options *options;
    struct diagnostics *found;
    struct shard *shards;
    int count;
    struct strmap by_digest; /* maps a digest to the shard that should have it */
    path_vec listing;        /* of the folder, once a shard is missing */
    pthread_t main_thread;
    atomic_int surveyed;
};

/* A server may send the .gz copy in the shard's place, so it must match, whoever made it. */
static void survey_with_copy(struct shard *shard, bool wants_digest, const struct limits *limits)
{
    char *copy = xformat("%s.gz", shard->path);
    enum survey_depth depth = wants_digest || path_is_file(copy) ? SURVEY_DIGEST : SURVEY_HEAD;

    shard->facts = survey_file(shard->path, depth, UINT64_MAX, limits);
    shard->inflated = survey_file(copy, SURVEY_INFLATED, shard->facts.size, limits);
    free(copy);
}

static void survey_shards(void *context, int64_t begin, int64_t end)
{
    struct shard_check *check = context;

    for (int64_t i = begin; i < end; i++) {
        survey_with_copy(&check->shards[i], check->json->manifest.has_record,
                         check->options->limits);
        check->surveyed++;
        if (pthread_equal(pthread_self(), check->main_thread))
            progress_update(check->options->progress, "Checking", (uint64_t)check->surveyed,
                            (uint64_t)check->count);
    }
}

static void check_copy(const struct shard_check *check, const struct shard *plain)
{
    char *path = xformat("%s.gz", plain->path);

    if (plain->inflated.failure == ENOENT && check->json->manifest.has_gzip) {
        add_warning(check->found, path, "this compressed copy is missing");
    } else if (plain->inflated.failure != ENOENT && plain->inflated.failure != ENAMETOOLONG &&
               (plain->inflated.failure ||
                !streq(plain->inflated.digest.text, plain->facts.digest.text))) {
        add_error(check->found, CAUSE_INPUT, path,
                  "this compressed copy is %s, and a server may send it in place of %s",
                  plain->inflated.failure ? "damaged" : "stale", path_base(plain->path));
        diagnose_remedy(check->found, "Remove it, or convert again with " OPTION("gzip") ".");
    }
    free(path);
}

static void report_missing(struct shard_check *check, const struct shard *shard)
{
    add_error(check->found, CAUSE_INPUT, shard->path, "this shard is missing");
    diagnose_remedy(check->found, "Copy it beside model.json. Some bundlers and hosts leave out "
                                  ".bin files unless they are told to keep them.");
    if (shard->inflated.failure != ENOENT)
        diagnose_remedy(check->found,
                        "Only its .gz copy is here, and TF.js asks for the plain name.");
    if (check->listing.count == 0 && !path_list(check->json->folder, &check->listing, NULL))
        return;
    for (int i = 0; i < check->listing.count; i++)
        if (strcasecmp(check->listing.items[i], shard->entry->path) == 0 &&
            !streq(check->listing.items[i], shard->entry->path))
            diagnose_remedy(check->found, "Rename %s: servers tell upper from lower case.",
                            check->listing.items[i]);
}

static bool matches_record(const struct shard *shard)
{
    return streq(shard->facts.digest.text, shard->entry->digest.text);
}

/* Whether the file is absent, or something else altogether. */
static bool is_no_shard(const struct shard *shard)
{
    return shard->facts.failure || (shard->facts.stand_in && !matches_record(shard));
}

static void report_no_shard(struct shard_check *check, const struct shard *shard)
{
    int failure = shard->facts.failure;
    char reason[256] = "it is not a plain file";

    if (failure == ENOENT || failure == ENOTDIR) {
        report_missing(check, shard);
    } else if (failure) {
        if (failure != EISDIR)
            strerror_r(failure, reason, sizeof reason);
        add_error(check->found, CAUSE_INPUT, shard->path, "this shard cannot be read: %s", reason);
    } else {
        add_error(check->found, CAUSE_INPUT, shard->path, "this is %s, not a shard",
                  shard->facts.stand_in->what);
        diagnose_remedy(check->found, "%s", shard->facts.stand_in->remedy);
    }
}

/* Describes the line-ending conversion that would explain the shard's size, or returns NULL. */
static const char *text_mode_damage(const struct shard *shard, const struct limits *limits)
{
    uint64_t size = shard->facts.size, expected = shard->expected_size;
    struct file_facts lines = survey_file(shard->path, SURVEY_NEWLINES, UINT64_MAX, limits);

    if (size > expected && lines.crlf_pairs == lines.newlines && size - expected <= lines.newlines)
        return "every LF in it was expanded to CRLF";
    if (size < expected && size >= SURE_TO_HOLD_CRLF && lines.crlf_pairs == 0 &&
        lines.newlines > 0 && expected - size <= lines.newlines / 16)
        return "every CRLF in it was shortened to LF";
    return NULL;
}

static void report_size(struct shard_check *check, const struct shard *shard)
{
    bool is_short = shard->facts.size < shard->expected_size;
    const char *damage = text_mode_damage(shard, check->options->limits);
    const char *usual = is_short
                            ? "it was truncated in transfer, or is stale, from another conversion"
                            : "something was appended, or it is stale, from another conversion";

    add_error(check->found, CAUSE_INPUT, shard->path,
              "this shard is too %s, with %" PRIu64 " bytes where %" PRIu64 " are expected: %s",
              is_short ? "short" : "long", shard->facts.size, shard->expected_size,
              damage ? damage : usual);
    diagnose_remedy(check->found, damage ? "It was handled as text. Add `*.bin binary` to "
                                           ".gitattributes, or transfer it in binary mode."
                                         : RESTORE_REMEDY);
}

static void check_against_record(struct shard_check *check, const struct shard *shard)
{
    const struct shard *owner = strmap_get(&check->by_digest, shard->facts.digest.text);

    if (matches_record(shard) && shard->facts.size == shard->expected_size) {
        check_copy(check, shard);
    } else if (owner && !matches_record(shard)) {
        add_error(check->found, CAUSE_INPUT, shard->path,
                  "this shard holds the bytes of %s: the two were swapped, or one was copied over "
                  "the other",
                  owner->entry->path);
        diagnose_remedy(check->found, RESTORE_REMEDY);
    } else if (shard->facts.size != shard->expected_size) {
        report_size(check, shard);
    } else {
        add_error(check->found, CAUSE_INPUT, shard->path,
                  "this shard has the right size but the wrong SHA-256 digest: it is corrupted, or "
                  "stale, from another conversion");
        diagnose_remedy(check->found, RESTORE_REMEDY);
    }
}

/* Sets the expected sizes for shards of `size`. Returns how many have them, or UNKNOWN. */
static int expect_equal_parts(struct shard *shards, int count, uint64_t needed, uint64_t size)
{
    int matches = 0;

    if (size == 0 || needed == 0 || (needed - 1) / size != (uint64_t)count - 1)
        return UNKNOWN;
    for (int i = 0; i < count; i++) {
        shards[i].expected_size = i < count - 1 ? size : needed - size * (uint64_t)(count - 1);
        matches += shards[i].facts.size == shards[i].expected_size;
    }
    return matches;
}

/*
 * Guesses the shard size of a model without a record, and sets each expected_size. It tries 4 MiB,
 * the sizes of the first shards, and the size that the last one implies.
 */
static bool guess_sizes(struct shard *shards, int count, uint64_t needed)
{
    uint64_t tried[SIZES_TRIED + 2] = {count > 1 ? USUAL_SHARD_SIZE : needed}, best = 0;
    uint64_t last = shards[count - 1].facts.size;
    int best_score = 0;

    for (int i = 0; i < MIN(count, SIZES_TRIED); i++)
        tried[i + 1] = shards[i].facts.size;
    if (count > 1 && last < needed)
        tried[SIZES_TRIED + 1] = (needed - last) / (uint64_t)(count - 1);
    for (size_t i = 0; i < COUNT_OF(tried); i++) {
        int matches = expect_equal_parts(shards, count, needed, tried[i]);
        int score = 2 * (matches + 1) + (matches != UNKNOWN && tried[i] % 1024 == 0);

        if (score > best_score) {
            best_score = score;
            best = tried[i];
        }
    }
    return expect_equal_parts(shards, count, needed, best) != UNKNOWN;
}

/* The K of "...shardKofN.bin", or 0. */
static long number_in_name(const struct shard *shard)
{
    const char *word = strstr(path_base(shard->entry->path), "-shard");
    char *end;
    long number = word ? strtol(word + strlen("-shard"), &end, 10) : 0;

    return number > 0 && starts_with(end, "of") ? number : 0;
}

/* Finds swapped shards: numbered ones must be in order, and all but the last of one size. */
static void check_order(struct shard_check *check, struct shard *shards, int count)
{
    const struct shard *last = &shards[count - 1], *odd = NULL;
    int odd_count = 0;

    for (int i = 0; i < count; i++) {
        if (number_in_name(&shards[i]) == 0)
            return;
        if (i > 0 && number_in_name(&shards[i]) <= number_in_name(&shards[i - 1])) {
            add_error(check->found, CAUSE_INPUT, check->json->path,
                      "weightsManifest lists %s after %s, so their weights are swapped",
                      shards[i].entry->path, shards[i - 1].entry->path);
            return;
        }
        if (shards[i].facts.size != last->facts.size && odd_count++ == 0)
            odd = &shards[i];
    }
    if (odd_count == 1 && odd->facts.size < last->facts.size) {
        add_error(check->found, CAUSE_INPUT, odd->path,
                  "this shard is smaller than the last, %s: the two were probably swapped",
                  last->entry->path);
        diagnose_remedy(check->found, RESTORE_REMEDY);
    }
}

/* The bytes that the weights of one group take. With strings, that is a lower bound. */
struct group_size {
    uint64_t needed;
    bool has_strings;
};

static void report_group(struct shard_check *check, int group, uint64_t held, uint64_t needed)
{
    add_error(check->found, CAUSE_INPUT, check->json->path,
              "the weights of group %d take %" PRIu64 " bytes, but its shards hold %" PRIu64,
              group + 1, needed, held);
    diagnose_remedy(check->found, "The manifest was edited, or the shards belong to another "
                                  "conversion. Convert the model again.");
}

static void check_group(struct shard_check *check, int group, struct shard *shards, int count,
                        struct group_size size)
{
    bool has_records = check->json->manifest.has_record, has_all = true;
    uint64_t held = 0;

    for (int i = 0; i < count; i++) {
        has_all = has_all && !is_no_shard(&shards[i]);
        held += has_records ? shards[i].entry->size : shards[i].facts.size;
    }

    bool fits = size.has_strings ? held >= size.needed : held == size.needed;

    if (has_records || fits) {
        if (!fits)
            report_group(check, group, held, size.needed);
        else if (!has_records && has_all && count > 1)
            check_order(check, shards, count);
    } else if (count > 0 && !size.has_strings && guess_sizes(shards, count, size.needed)) {
        for (int i = 0; i < count; i++)
            if (!is_no_shard(&shards[i]) && shards[i].facts.size != shards[i].expected_size)
                report_size(check, &shards[i]);
    } else if (has_all) {
        report_group(check, group, held, size.needed);
    }
}

static void check_groups(struct shard_check *check)
{
    const struct manifest *manifest = &check->json->manifest;

    for (int group = 0, weight = 0, end = 0; group < manifest->group_count; group++) {
        struct group_size size = {0};
        int first = end;

        for (; weight < manifest->weights.count && manifest->weights.items[weight].group == group;
             weight++) {
            const struct manifest_weight *entry = &manifest->weights.items[weight];

            size.needed = MIN(size.needed + manifest_weight_bytes(entry), (uint64_t)INT64_MAX);
            size.has_strings = size.has_strings || entry->dtype == DT_STRING;
        }
        while (end < check->count && check->shards[end].entry->group == group)
            end++;
        check_group(check, group, check->shards + first, end - first, size);
    }
}

static bool judge_shards(struct shard_check *check, struct diagnostic *err)
{
    struct shard topology = {.path = check->json->path};

    for (int i = 0; i < check->count; i++) {
        const struct shard *shard = &check->shards[i];
        int failure = shard->facts.failure ? shard->facts.failure : shard->inflated.failure;

        if (!check_surveyed(failure, shard->path, check->options->limits, err))
            return false;
        if (is_no_shard(shard))
            report_no_shard(check, shard);
        else if (check->json->manifest.has_record)
            check_against_record(check, shard);
        else
            check_copy(check, shard);
    }
    if (check->json->manifest_is_whole)
        check_groups(check);
    survey_with_copy(&topology, false, check->options->limits);
    check_copy(check, &topology);
    return true;
}

bool check_shards(const struct model_json *json, const struct check_options *options,
                  struct check_report *report, struct diagnostic *err)
{
    int count = json->manifest.shards.count;
    struct shard_check check = {.json = json,
                                .options = options,
                                .found = &report->of_files,
                                .shards = xcalloc((size_t)count + 1, sizeof(struct shard)),
                                .count = count,
                                .main_thread = pthread_self()};

    for (int i = 0; i < count; i++) {
        const struct manifest_shard *entry = &json->manifest.shards.items[i];

        check.shards[i] = (struct shard){entry, path_join(json->folder, entry->path),
                                         .expected_size = entry->size};
        strmap_put(&check.by_digest, entry->digest.text, &check.shards[i]);
    }
    parallel_for(options->pool, count, 1, survey_shards, &check);

    bool ok = judge_shards(&check, err);

    for (int i = 0; i < count; i++) {
        report->bytes += check.shards[i].facts.size;
        free(check.shards[i].path);
    }
    strmap_free(&check.by_digest);
    path_vec_free(&check.listing);
    free(check.shards);
    return ok;
}
