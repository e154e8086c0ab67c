#include "cli/summary.h"

#include <math.h>
#include <stdio.h>

const char *text_of(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(member(object, key));

    return text ? text : "";
}

double number_of(const cJSON *object, const char *key)
{
    const cJSON *item = member(object, key);

    return !item ? 0 : cJSON_IsNull(item) ? INFINITY : item->valuedouble;
}

static struct label take_label(struct text *text)
{
    struct label label;

    snprintf(label.text, sizeof label.text, "%s", text_string(text));
    text_free(text);
    return label;
}

struct label type_label(const cJSON *tensor)
{
    const cJSON *shape = member(tensor, "shape");
    struct text type = {0};

    text_addf(&type, "%s[%s", text_of(tensor, "dtype"), cJSON_IsNull(shape) ? "*" : "");
    json_for_each_item (size, shape) {
        text_addf(&type, size->valuedouble < 0 ? "?" : "%.0f", size->valuedouble);
        text_add(&type, size->next ? "," : "");
    }
    text_add(&type, "]");
    return take_label(&type);
}

struct label backends_label(const cJSON *object)
{
    struct text list = {0};

    json_for_each_item (backend, member(object, "backends"))
        text_add_item(&list, backend->valuestring);
    return list.size > 0 ? take_label(&list) : (struct label){"none"};
}

void print_source(const struct cli *cli, const cJSON *report)
{
    const cJSON *source = member(report, "source");

    if (source)
        say("Read      %s: %s%s%s, %lld nodes, %s", cli->operands.items[0],
            text_of(source, "format"), member(source, "signature") ? ", signature " : "",
            text_of(source, "signature"), count_of(source, "nodes"), size_of(source, "bytes").text);
}

static void print_tensors(const char *title, const cJSON *list)
{
    json_for_each_item (tensor, list)
        say("%-9s %s  %s", tensor == list->child ? title : "", text_of(tensor, "name"),
            type_label(tensor).text);
}

void print_interface(const cJSON *report)
{
    print_tensors("Inputs", member(report, "inputs"));
    print_tensors("Outputs", member(report, "outputs"));
}

static void add_numbers(struct text *line, const char *before, const cJSON *list)
{
    json_for_each_item (number, list)
        text_addf(line, "%s%g", number == list->child ? before : ",", number->valuedouble);
}

void print_images(const cJSON *report)
{
    const cJSON *images = member(report, "images");

    json_for_each_item (image, images) {
        const char *origin = text_of(image, "range_origin");
        const cJSON *low = member(image, "range")->child;
        struct text line = {0};

        text_addf(&line, "%s, pixels %g..%g%s", text_of(image, "fit"), low->valuedouble,
                  low->next->valuedouble,
                  streq(origin, "guessed")    ? " (a guess)"
                  : streq(origin, "inferred") ? " (inferred)"
                                              : "");
        add_numbers(&line, ", minus ", member(image, "mean"));
        add_numbers(&line, ", over ", member(image, "std"));
        say("%-9s %s  %s", image == images->child ? "Pictures" : "", text_of(image, "name"),
            text_string(&line));
        text_free(&line);
    }
}

void print_stripping(const cJSON *report)
{
    const cJSON *stripped = member(report, "stripped"), *pinned = member(report, "pinned");

    json_for_each_member (kind, stripped)
        say("%-9s %s: %d", kind == stripped->child ? "Stripped" : "", kind->string, kind->valueint);
    json_for_each_member (input, pinned)
        say("%-9s %s = %s, since it only serves training", input == pinned->child ? "Pinned" : "",
            input->string, input->valuestring);
}

void print_runtime(const cJSON *report)
{
    if (member(report, "backends"))
        say("TF.js     runs on %s; call %s()%s%s", backends_label(report).text,
            text_of(report, "call"), member(report, "async_op") ? ", because of " : "",
            text_of(report, "async_op"));
    else if (member(report, "call"))
        say("TF.js     call loadLayersModel(), then predict() or fit()");
}

void print_accuracy(const cJSON *report, const char *title, const char *key)
{
    double share = number_of(report, key), labelled = number_of(report, "labelled");

    if (member(report, key))
        say("%-9s %.1f%% right, %.0f of %.0f", title, 100 * share, share * labelled, labelled);
}

void print_execution(const cJSON *report)
{
    struct text ops = {0};

    if (member(report, "bottleneck"))
        say("Pipeline  %.3f s computing and %.3f s waiting for data: the bottleneck is %s",
            number_of(report, "computing_ms") / 1000, number_of(report, "waiting_ms") / 1000,
            text_of(report, "bottleneck"));
    if (!member(report, "renderer"))
        return;
    json_for_each_member (op, member(report, "ops_on_cpu"))
        text_addf(&ops, "%s%d %s", ops.size ? ", " : ": ", op->valueint, op->string);
    say("Renderer  %s", text_of(report, "renderer"));
    say("Nodes     %lld on GL, %lld for shapes, %lld others on the CPU%s",
        count_of(report, "nodes_on_gl"), count_of(report, "shape_nodes"),
        count_of(report, "nodes_on_cpu"), text_string(&ops));
    text_free(&ops);
}
