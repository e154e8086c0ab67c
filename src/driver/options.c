#include "driver/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "base/spelling.h"
#include "driver/job.h"

enum { MOST_THREADS = 1024 };

const tf2js_option options[OPTION_COUNT] = {
#define DEFINE_OPTION(id, ...) {__VA_ARGS__},
#include "driver/options.def"
#undef DEFINE_OPTION
};

enum option option_named(const char *name)
{
    enum option option = 0;

    while (option < OPTION_COUNT && !streq(name, options[option].name))
        option++;
    return option;
}

bool refuse_value(tf2js_job *job, enum option option, const char *wanted, const char *value)
{
    return bad_usage(&job->err, OPTION("%s") " takes %s, not \"%s\"", options[option].name, wanted,
                     value);
}

bool forbid_options(tf2js_job *job, const enum option *forbidden, const char *why)
{
    for (; *forbidden != OPTION_COUNT; forbidden++)
        if (has_option(job, *forbidden))
            return bad_usage(&job->err, OPTION("%s") " %s", options[*forbidden].name, why);
    return true;
}

bool has_option(const tf2js_job *job, enum option option)
{
    return job->values[option].count > 0;
}

const char *option_text(const tf2js_job *job, enum option option)
{
    return has_option(job, option) ? vec_last(&job->values[option]) : NULL;
}

static size_t item_length(const char *text)
{
    size_t length = 0;

    for (int depth = 0; text[length] && (depth > 0 || text[length] != ','); length++)
        depth += (text[length] == '[') - (text[length] == ']');
    return length;
}

void option_items(tf2js_job *job, enum option option, name_vec *items)
{
    for (int i = 0; i < job->values[option].count; i++) {
        const char *text = job->values[option].items[i];

        while (*(text += strspn(text, ", "))) {
            size_t length = item_length(text), trimmed = length;

            while (text[trimmed - 1] == ' ')
                trimmed--;
            vec_push(items, arena_strndup(&job->arena, text, trimmed));
            text += length;
        }
    }
}

bool option_pair(tf2js_job *job, enum option option, int index, const char **name,
                 const char **value)
{
    const char *text = job->values[option].items[index], *equals = strchr(text, '=');

    if (!equals || equals == text || !equals[1])
        return refuse_value(job, option, options[option].value, text);
    *name = arena_strndup(&job->arena, text, (size_t)(equals - text));
    *value = equals + 1;
    return true;
}

bool option_choice(tf2js_job *job, enum option option, int *choice)
{
    const char *text = option_text(job, option), *choices = options[option].value;

    if (!text)
        return true;
    for (int i = 0; *choices; i++) {
        size_t length = strcspn(choices, "|");

        if (strlen(text) == length && strncasecmp(text, choices, length) == 0) {
            *choice = i;
            return true;
        }
        choices += length + (choices[length] == '|');
    }
    return refuse_value(job, option, options[option].value, text);
}

bool option_int(tf2js_job *job, enum option option, int64_t least, int64_t most, int64_t *number)
{
    const char *text = option_text(job, option);
    char *end;

    if (!text)
        return true;
    errno = 0;
    *number = strtoll(text, &end, 10);
    if (errno == 0 && end != text && !*end && *number >= least && *number <= most)
        return true;
    return bad_usage(
        &job->err, OPTION("%s") " takes a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
        options[option].name, least, most, text);
}

bool option_amount(tf2js_job *job, enum option option, double *amount)
{
    const char *text = option_text(job, option);
    char *end;

    if (!text)
        return true;
    *amount = strtod(text, &end);
    if (end != text && streq(end, "%"))
        *amount /= 100;
    if (end != text && (!*end || streq(end, "%")) && isfinite(*amount) && *amount >= 0)
        return true;
    return refuse_value(job, option, "a number such as 0.02", text);
}

static bool parse_size(const char *text, uint64_t *size)
{
    static const char prefixes[] = "KMGT";
    char *unit;
    double amount = strtod(text, &unit);

    if (!isdigit((unsigned char)*text))
        return false;
    unit += strspn(unit, " ");

    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;

    if (prefix) {
        unit++;
        amount *= pow(strcasecmp(unit, "B") == 0 ? 1000 : 1024, (double)(prefix - prefixes + 1));
    }
    if (amount >= 0x1p62 ||
        (*unit && strcasecmp(unit, "B") != 0 && !(prefix && strcasecmp(unit, "iB") == 0)))
        return false;
    *size = (uint64_t)amount;
    return true;
}

bool option_size(tf2js_job *job, enum option option, uint64_t *bytes)
{
    const char *text = option_text(job, option);

    if (!text || parse_size(text, bytes))
        return true;
    return refuse_value(job, option, "a size such as 4M or 500K", text);
}

static bool take_limit(tf2js_job *job, int index)
{
    const char *name, *value;

    if (!option_pair(job, OPT_LIMIT, index, &name, &value))
        return false;
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        if (streq(name, limit_name(limit)) && parse_size(value, &job->limits.most[limit]))
            return true;
    error_set(&job->err, CAUSE_USAGE, OPTION("limit") " cannot set %s to %s", name, value);
    return with_remedy(&job->err, "It can %s.", options[OPT_LIMIT].help);
}

static unsigned backend_bit(const struct target *target, const char *name)
{
    for (int i = 0; i < target->backend_count; i++)
        if (strcasecmp(name, target->backend_names[i]) == 0)
            return 1U << i;
    return 0;
}

static bool take_support_policy(tf2js_job *job)
{
    name_vec names = {0};
    bool ok = true;

    option_items(job, OPT_ALLOW_OP, &job->allowed_ops);
    option_items(job, OPT_BACKENDS, &names);
    job->support = (struct support_policy){!has_option(job, OPT_BACKENDS), &job->allowed_ops,
                                           has_option(job, OPT_ALLOW_UNKNOWN_OPS)};
    for (int i = 0; ok && i < names.count; i++) {
        job->support.required |= backend_bit(job->target, names.items[i]);
        ok = backend_bit(job->target, names.items[i]) != 0;
    }
    vec_free(&names);
    return (ok && job->support.required != 0) ||
           refuse_value(job, OPT_BACKENDS,
                        arena_format(&job->arena, "some of %s", options[OPT_BACKENDS].value),
                        option_text(job, OPT_BACKENDS));
}

static bool check_option(tf2js_job *job, enum option option, const char *command)
{
    const tf2js_option *row = &options[option];

    if (*row->commands && !streq(row->commands, "*") && !is_one_of(command, row->commands))
        return bad_usage(&job->err, "%s does not take " OPTION("%s"), command, row->name);
    for (int i = 0; i < job->values[option].count; i++) {
        if (row->value && !job->values[option].items[i])
            return bad_usage(&job->err, OPTION("%s") " needs a value: %s", row->name, row->value);
        if (!row->value && job->values[option].items[i])
            return bad_usage(&job->err, OPTION("%s") " takes no value", row->name);
    }
    return true;
}

static bool refuse_unknown_option(tf2js_job *job)
{
    struct suggestions best = {.typed = job->unknown_option};

    for (int i = 0; i < OPTION_COUNT; i++)
        suggestions_offer(&best, options[i].name);
    error_set(&job->err, CAUSE_USAGE, "there is no option %s", job->unknown_option);
    return with_suggestions(&job->err, &best, "tf2js_option_at lists the options.");
}

bool take_common_options(tf2js_job *job, const char *command)
{
    int64_t threads = 0, seed = 0;

    job->limits = default_limits;
    job->limits.may_map_files = has_option(job, OPT_MAP_FILES);
    job->limits.may_fork = has_option(job, OPT_FORK);
    job->limits.cancelled = &job->cancelled;
    if (job->unknown_option)
        return refuse_unknown_option(job);
    for (int i = 0; i < OPTION_COUNT; i++)
        if (has_option(job, i) && !check_option(job, i, command))
            return false;
    for (int i = 0; i < job->values[OPT_LIMIT].count; i++)
        if (!take_limit(job, i))
            return false;
    if (!option_int(job, OPT_THREADS, 1, MOST_THREADS, &threads) ||
        !option_int(job, OPT_SEED, 0, INT64_MAX, &seed) || !take_support_policy(job))
        return false;
    job->seed = (uint64_t)seed;
    job->pool = pool_new((int)threads);
    return check_not_cancelled(&job->limits, &job->err);
}
