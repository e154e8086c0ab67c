/* Greedy decoding of connectionist temporal classification, which ends OCR and speech models. */
#include <inttypes.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"

struct symbol {
    int64_t row, column, class;
};

typedef VEC(struct symbol) symbol_vec;

bool shape_ctc_greedy(struct shape_call *call)
{
    enum dtype dtype = attr_dtype(call->node, "out_type");
    struct shape scores = input_shape(call, 0, 3);
    int64_t blank = attr_int(call->node, "blank_index"), classes = shape_dim(&scores, 2);

    call->out[0] = (struct type){dtype, .shape = SHAPE(UNKNOWN, 2)};
    call->out[1] = (struct type){dtype, .shape = SHAPE(UNKNOWN)};
    call->out[2] = (struct type){dtype, .shape = SHAPE(2)};
    call->out[3].shape = SHAPE(shape_dim(&scores, 1), 1);
    if (classes != UNKNOWN && (blank < -classes || blank >= classes))
        return bad_input(call->err, "the blank is not one of the %" PRId64 " classes", classes);
    return require_index_dtype(call, dtype) && require_rank(call, 0, 3) &&
           require_shape(call, 1, &SHAPE(shape_dim(&scores, 1)));
}

static int64_t best_class(const struct tensor *scores, int64_t first, int64_t classes)
{
    int64_t best = 0;

    for (int64_t i = 1; i < classes; i++)
        if (tensor_get(scores, first + i) > tensor_get(scores, first + best))
            best = i;
    return best;
}

/* Returns how many symbols it added. */
static int64_t decode_row(struct kernel_call *call, int64_t row, symbol_vec *symbols)
{
    const struct tensor *scores = call->in[0];
    int64_t rows = scores->shape.dims[1], classes = scores->shape.dims[2];
    int64_t blank = attr_int(call->node, "blank_index"), previous = UNKNOWN, count = 0;
    bool merges = attr_bool(call->node, "merge_repeated");
    double total = 0;

    blank += blank < 0 ? classes : 0;
    for (int64_t step = 0; step < tensor_get_int(call->in[1], row); step++) {
        int64_t first = (step * rows + row) * classes, best = best_class(scores, first, classes);

        total += tensor_get(scores, first + best);
        if (best != blank && !(merges && best == previous))
            vec_push(symbols, (struct symbol){row, count++, best});
        previous = best;
    }
    tensor_set(call->out[3], row, -total);
    return count;
}

bool cpu_ctc_greedy(struct kernel_call *call)
{
    const struct tensor *lengths = call->in[1];
    symbol_vec symbols = {0};
    int64_t longest = 0;

    for (int64_t row = 0; row < lengths->count; row++)
        if (tensor_get_int(lengths, row) > call->in[0]->shape.dims[0])
            return bad_input(call->err, "sequence %" PRId64 " is longer than the scores", row);
    for (int64_t row = 0; row < lengths->count; row++) {
        int64_t count = decode_row(call, row, &symbols);

        longest = MAX(longest, count);
    }
    tensor_set_int(call->out[2], 0, lengths->count);
    tensor_set_int(call->out[2], 1, longest);

    bool ok = kernel_output(call, 0, &SHAPE(symbols.count, 2)) &&
              kernel_output(call, 1, &SHAPE(symbols.count));

    for (int64_t i = 0; ok && i < symbols.count; i++) {
        tensor_set_int(call->out[0], 2 * i, symbols.items[i].row);
        tensor_set_int(call->out[0], 2 * i + 1, symbols.items[i].column);
        tensor_set_int(call->out[1], i, symbols.items[i].class);
    }
    vec_free(&symbols);
    return ok;
}
