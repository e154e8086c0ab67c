/* The report on what was quantized, and how. */
#include "cli/conversion.h"

enum { SENSITIVE_SHOWN = 3 };

static int most_sensitive_first(const void *a, const void *b)
{
    const struct weight *x = a, *y = b;

    return x->sensitivity != y->sensitivity ? (x->sensitivity > y->sensitivity ? -1 : 1)
                                            : strcmp(x->name, y->name);
}

static const char *stored_as(const struct weight *weight)
{
    return weight->chosen == ENCODING_NONE ? "float32" : encoding_name(weight->chosen);
}

static void describe_weights(struct cli *cli, cJSON *list, const weight_vec *weights)
{
    struct weight *sorted =
        arena_copy(&cli->args.arena, weights->items, (size_t)weights->count, sizeof *sorted);

    qsort(sorted, (size_t)weights->count, sizeof *sorted, most_sensitive_first);
    for (int i = 0; i < weights->count; i++) {
        cJSON *object = cJSON_CreateObject();

        cJSON_AddItemToObject(object, "name", json_text(sorted[i].name));
        cJSON_AddStringToObject(object, "dtype", stored_as(&sorted[i]));
        cJSON_AddNumberToObject(object, "bytes",
                                (double)weight_bytes(&sorted[i], sorted[i].chosen));
        cJSON_AddItemToArray(list, object);
        if (sorted[i].sensitivity == 0)
            continue;
        cJSON_AddNumberToObject(object, "sensitivity", sorted[i].sensitivity);
        if (i < SENSITIVE_SHOWN)
            say(cli, "%-9s %s, stored as %s: in uint8 it alone adds an RMS error of %.2g",
                i ? "" : "Sensitive", sorted[i].name, stored_as(&sorted[i]), sorted[i].sensitivity);
    }
}

void quantizing_describe(struct cli *cli, const struct conversion *conversion)
{
    const struct quantizing *quantizing = &conversion->quantizing;
    cJSON *object = cJSON_AddObjectToObject(cli->json, "quantized");
    uint64_t bytes = conversion->written.weight_bytes, float_bytes = bytes;
    int counts[ENCODING_KINDS] = {0}, left = conversion->written.weight_count;
    struct text kinds = {0};

    for (int i = 0; i < quantizing->weights.count; i++) {
        const struct weight *weight = &quantizing->weights.items[i];

        counts[weight->chosen]++;
        float_bytes += weight_bytes(weight, ENCODING_NONE) - weight_bytes(weight, weight->chosen);
    }
    for (enum encoding_kind kind = ENCODING_FLOAT16; kind <= ENCODING_UINT8; kind++) {
        cJSON_AddNumberToObject(object, encoding_name(kind), counts[kind]);
        if (counts[kind] > 0)
            text_addf(&kinds, "%d in %s, ", counts[kind], encoding_name(kind));
        left -= counts[kind];
    }
    cJSON_AddNumberToObject(object, "float32_bytes", (double)float_bytes);
    say(cli, "Quantized weights: %s%d left alone; %s, %.0f%% of %s", text_string(&kinds), left,
        size_label(bytes).text, 100 * (double)bytes / (double)MAX(float_bytes, 1),
        size_label(float_bytes).text);
    describe_weights(cli, cJSON_AddArrayToObject(object, "weights"), &quantizing->weights);
    text_free(&kinds);
}
