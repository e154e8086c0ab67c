#include "verify/score.h"

#include <math.h>

#include "verify/compare.h"

static const double SUM_TOLERANCE = 0.02;

/* Whether the first row holds probabilities, or their logarithms. */
static bool is_distribution(const struct tensor *tensor, int64_t classes)
{
    double sum = 0, sum_of_powers = 0, least = 0;

    for (int64_t i = 0; i < classes; i++) {
        sum += tensor_get(tensor, i);
        sum_of_powers += exp(tensor_get(tensor, i));
        least = MIN(least, tensor_get(tensor, i));
    }
    return fabs((least < 0 ? sum_of_powers : sum) - 1) < SUM_TOLERANCE;
}

/*
 * The first output that holds a row of class scores for each sample, else a class for each. Labels
 * show that the model classifies. Without them, the values or the name must.
 */
static const struct named_tensor *find_classes(const struct batch *batch,
                                               const named_tensors *outputs)
{
    for (int i = 0; i < outputs->count; i++) {
        const struct tensor *tensor = outputs->items[i].tensor;
        int64_t classes = shape_dim(&tensor->shape, -1);

        if (dtype_is_float(tensor->dtype) && classes > 1 &&
            tensor->count == batch->rows * classes &&
            (batch->labels || strstr(outputs->items[i].name, "logit") ||
             strstr(outputs->items[i].name, "Logit") || is_distribution(tensor, classes)))
            return &outputs->items[i];
    }
    for (int i = 0; i < outputs->count; i++)
        if (dtype_is_integer(outputs->items[i].tensor->dtype) &&
            outputs->items[i].tensor->count == batch->rows &&
            (batch->labels || strstr(outputs->items[i].name, "class")))
            return &outputs->items[i];
    return NULL;
}

static int64_t top_class(const struct tensor *tensor, const struct batch *batch, int64_t row)
{
    int64_t classes = tensor->count / batch->rows, first = row * classes, best = 0;

    if (classes == 1)
        return tensor_get_int(tensor, row);
    for (int64_t i = 1; i < classes; i++)
        if (tensor_get(tensor, first + i) > tensor_get(tensor, first + best))
            best = i;
    return best;
}

void accuracy_add(struct accuracy *accuracy, const struct batch *batch,
                  const named_tensors *outputs)
{
    const struct named_tensor *classes = batch->labels ? find_classes(batch, outputs) : NULL;

    for (int64_t row = 0; classes && row < batch->count; row++) {
        accuracy->labelled += batch->labels->i64[row] != UNKNOWN;
        accuracy->right += batch->labels->i64[row] == top_class(classes->tensor, batch, row);
    }
}

static void add_agreement(struct score *score, const struct batch *batch, const named_tensors *got,
                          const named_tensors *reference)
{
    const struct named_tensor *wanted = find_classes(batch, reference);
    const struct tensor *tensor = wanted ? named_find(got, wanted->name) : NULL;

    for (int64_t row = 0; tensor && tensor->count == wanted->tensor->count && row < batch->count;
         row++) {
        score->classified++;
        score->agreeing += top_class(tensor, batch, row) == top_class(wanted->tensor, batch, row);
    }
}

void score_add(struct score *score, const struct batch *batch, const named_tensors *got,
               const named_tensors *reference)
{
    while (score->outputs.count < reference->count)
        vec_push(&score->outputs, (struct output_score){0});
    for (int i = 0; i < reference->count; i++) {
        const struct tensor *wanted = reference->items[i].tensor;
        struct comparison comparison =
            compare_tensors(named_find(got, reference->items[i].name), wanted, 0);
        struct output_score *output = &score->outputs.items[i];

        output->peak = MAX(output->peak, comparison.peak);
        output->largest = MAX(output->largest, comparison.largest);
        output->total += comparison.total;
        output->squares += comparison.squares;
        output->count += wanted->count;
    }
    score->samples += batch->count;
    add_agreement(score, batch, got, reference);
    accuracy_add(&score->reference, batch, reference);
    accuracy_add(&score->model, batch, got);
}

void score_free(struct score *score)
{
    vec_free(&score->outputs);
    *score = (struct score){0};
}

static double unit_of(const struct output_score *output)
{
    return output->peak > 0 ? output->peak : 1;
}

int score_worst_output(const struct score *score)
{
    const struct output_score *outputs = score->outputs.items;
    int worst = 0;

    for (int i = 1; i < score->outputs.count; i++)
        if (outputs[i].largest / unit_of(&outputs[i]) >
            outputs[worst].largest / unit_of(&outputs[worst]))
            worst = i;
    return worst;
}

double score_max_error(const struct score *score)
{
    const struct output_score *worst =
        score->outputs.count > 0 ? &score->outputs.items[score_worst_output(score)] : NULL;

    return worst ? worst->largest / unit_of(worst) : 0;
}

static double worst_mean(const struct score *score, bool of_squares)
{
    double worst = 0;

    for (int i = 0; i < score->outputs.count; i++) {
        const struct output_score *output = &score->outputs.items[i];
        double sum =
            (of_squares ? output->squares / unit_of(output) : output->total) / unit_of(output);

        worst = MAX(worst, sum / (double)MAX(output->count, 1));
    }
    return worst;
}

double score_mean_error(const struct score *score)
{
    return worst_mean(score, false);
}

double score_mean_square(const struct score *score)
{
    return worst_mean(score, true);
}
