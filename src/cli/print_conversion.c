/* The text of `convert` and `verify`. */
#include "cli/summary.h"

enum { SENSITIVE_SHOWN = 3, UNTESTED_SHOWN = 5 };

static void print_written(const struct cli *cli, const cJSON *report)
{
    const cJSON *written = member(report, "written");
    long long nodes = count_of(written, "nodes"), weights = count_of(written, "weights"),
              shards = count_of(written, "shards");

    if (written)
        say("Wrote     %s: %lld %s%s and %lld weight%s, %s (%s gzipped) in model.json and %lld "
            "shard%s",
            cli->operands.items[1], nodes,
            streq(text_of(report, "call"), "predict") ? "layer" : "node", plural(nodes), weights,
            plural(weights), size_of(report, "download_bytes").text,
            size_of(report, "gzip_bytes").text, shards, plural(shards));
    if (count_of(written, "quantized_weights") > 0 && !member(report, "quantized"))
        say("Kept      the source's precision in %lld weight%s; --quantize float32 widens them",
            count_of(written, "quantized_weights"), plural(count_of(written, "quantized_weights")));
}

static void print_quantized(const cJSON *quantized, const cJSON *written)
{
    static const char *const dtypes[] = {"float16", "uint16", "uint8"};
    long long left = count_of(written, "weights");
    struct text counts = {0};
    int shown = 0;

    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        if (count_of(quantized, dtypes[i]) > 0)
            text_addf(&counts, "%lld in %s, ", count_of(quantized, dtypes[i]), dtypes[i]);
        left -= count_of(quantized, dtypes[i]);
    }
    if (count_of(quantized, "per_channel") > 0)
        text_addf(&counts, "of which %lld per channel, ", count_of(quantized, "per_channel"));
    say("Quantized weights: %s%lld left alone; %s, %.0f%% of %s", text_string(&counts), left,
        size_of(written, "weight_bytes").text,
        100 * number_of(written, "weight_bytes") / MAX(number_of(quantized, "float32_bytes"), 1),
        size_of(quantized, "float32_bytes").text);
    json_for_each_item (weight, member(quantized, "weights"))
        if (member(weight, "sensitivity") && shown++ < SENSITIVE_SHOWN)
            say("%-9s %s, stored as %s: in uint8 it alone adds an RMS error of %.2g",
                shown == 1 ? "Sensitive" : "", text_of(weight, "name"), text_of(weight, "dtype"),
                number_of(weight, "sensitivity"));
    text_free(&counts);
}

static void print_coverage(const cJSON *coverage)
{
    long long weights = count_of(coverage, "weights"), tested = count_of(coverage, "tested");
    struct text names = {0};
    int shown = 0;

    json_for_each_item (name, member(coverage, "untested"))
        if (shown++ < UNTESTED_SHOWN)
            text_add_item(&names, name->valuestring);
    if (shown > UNTESTED_SHOWN)
        text_addf(&names, " and %d more, which --json lists", shown - UNTESTED_SHOWN);
    if (weights > 0)
        say("Tested    %lld of %lld weight%s%s%s", tested, weights, plural(weights),
            shown > 0 ? "; not " : "", text_string(&names));
    text_free(&names);
}

static void print_verdict(const cJSON *report)
{
    long long samples = count_of(report, "samples");

    bool is_unproven =
        is_true(report, "synthetic_inputs") && member(member(report, "quantized"), "budget");

    if (member(report, "not_verified_because"))
        say("NOT VERIFIED: %s", text_of(report, "not_verified_because"));
    else if (is_true(report, "verified"))
        say("Verified  largest error %.2g on %lld %ssample%s%s", number_of(report, "max_error"),
            samples, is_true(report, "synthetic_inputs") ? "synthetic " : "", plural(samples),
            is_unproven ? "; real inputs may exceed the budget, so give some with --data" : "");
    if (member(report, "top1_agreement"))
        say("%-9s mean error %.2g; the same top class for %.1f%%", "",
            number_of(report, "mean_error"), 100 * number_of(report, "top1_agreement"));
    else if (member(report, "mean_error"))
        say("%-9s mean error %.2g", "", number_of(report, "mean_error"));
    print_accuracy(report, "Source", "source_accuracy");
    print_accuracy(report, "Converted", "accuracy");
}

static void print_roles(const cJSON *report)
{
    const cJSON *roles = member(report, "output_roles");

    json_for_each_item (output, roles) {
        struct text detail = {0};

        if (member(output, "box_order"))
            text_addf(&detail, ", as %s", text_of(output, "box_order"));
        if (member(output, "first_class"))
            text_addf(&detail, ", counted from %lld", count_of(output, "first_class"));
        say("%-9s %s  %s%s", output == roles->child ? "Roles" : "", text_of(output, "name"),
            text_of(output, "role"), text_string(&detail));
        text_free(&detail);
    }
}

void print_conversion(const struct cli *cli, const cJSON *report)
{
    print_source(cli, report);
    print_interface(report);
    print_images(report);
    print_roles(report);
    print_stripping(report);
    print_written(cli, report);
    if (member(report, "quantized"))
        print_quantized(member(report, "quantized"), member(report, "written"));
    print_runtime(report);
    if (is_true(report, "loader"))
        say("Loader    import model.mjs, or serve %s over HTTP and open index.html",
            cli->operands.items[1]);
    print_coverage(member(report, "coverage"));
    print_verdict(report);
    print_execution(report);
}
