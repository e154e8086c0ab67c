#include "ops/nn/cudnn.h"

#include <inttypes.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/elementwise/float_math.h"
#include "ops/gemm/gemm.h"

/* One direction of one layer, while it runs. */
struct cudnn_pass {
    const struct kernel_call *call;
    const struct cudnn_rnn *rnn;
    int64_t index;
    struct tensor *from_x; /* [all steps of all sequences, gates * units] */
    struct tensor *from_h; /* [batch, gates * units] */
    struct tensor *h, *y;  /* the state, and the layer's result */
    float *c;
};

static bool check_options(const struct node *node, struct diagnostic *err)
{
    if (!attr_is(node, "input_mode", "linear_input"))
        return unsupported(err, "input_mode is %s, and tf2js knows only linear_input",
                           attr_string(node, "input_mode"));
    if (attr_find(node, "num_proj") && attr_int(node, "num_proj") != 0)
        return unsupported(err, "num_proj is not 0, and tf2js knows no LSTM with a projection");
    return true;
}

static bool check_layers(const struct node *node, const struct cudnn_rnn *rnn,
                         struct diagnostic *err)
{
    if (rnn->cells == UNKNOWN)
        return true;
    if (rnn->cells == 0 || rnn->cells % rnn->directions != 0)
        return bad_input(err, "%" PRId64 " states do not suit the direction", rnn->cells);
    if (rnn->cells > 1 && !rnn->is_time_major)
        return unsupported(
            err, "time_major is false, which tf2js takes only for one layer in one direction");
    if (rnn->cells > rnn->directions && attr_bool(node, "is_training") &&
        attr_float(node, "dropout") > 0) {
        error_set(err, CAUSE_UNSUPPORTED,
                  "it is in training mode, with dropout between its layers");
        return with_remedy(err, "Export the model with training=False.");
    }
    return true;
}

bool cudnn_resolve(const struct node *node, const struct shape *x, const struct shape *h,
                   struct cudnn_rnn *rnn, struct diagnostic *err)
{
    static const char *const modes[] = {"rnn_relu", "rnn_tanh", "gru", "lstm", NULL};
    static const char *const directions[] = {"unidirectional", "bidirectional", NULL};
    static const int gates[] = {1, 1, 3, 4};
    int mode = attr_choice(node, "rnn_mode", modes),
        direction = attr_choice(node, "direction", directions);
    bool is_time_major = node->op != OP_CudnnRNNV3 || attr_bool(node, "time_major");

    if (mode == UNKNOWN || direction == UNKNOWN)
        return bad_input(err, "there is no such rnn_mode or direction");
    *rnn = (struct cudnn_rnn){(enum cudnn_mode)mode,
                              gates[mode],
                              direction + 1,
                              is_time_major,
                              .steps = shape_dim(x, !is_time_major),
                              .batch = shape_dim(x, is_time_major),
                              .inputs = shape_dim(x, 2),
                              .units = shape_dim(h, 2),
                              .cells = shape_dim(h, !is_time_major)};
    if (!dim_merge(&rnn->batch, shape_dim(h, is_time_major)) || rnn->units == 0 || rnn->inputs == 0)
        return bad_input(err, "a state of the shape %s does not suit an input of %s",
                         shape_label(h).text, shape_label(x).text);
    return check_options(node, err) && check_layers(node, rnn, err);
}

bool cudnn_is_sized(const struct cudnn_rnn *rnn)
{
    return rnn->inputs != UNKNOWN && rnn->units != UNKNOWN && rnn->cells != UNKNOWN;
}

/* The number of elements in the matrices of the first `count` cells. */
static int64_t weights_before(const struct cudnn_rnn *rnn, int64_t count)
{
    int64_t first = MIN(count, rnn->directions);
    int64_t columns = dim_add(dim_mul(first, dim_add(rnn->inputs, rnn->units)),
                              dim_mul(count - first, dim_mul(rnn->directions + 1, rnn->units)));

    return dim_mul(dim_mul(rnn->gates, rnn->units), columns);
}

static int64_t biases_before(const struct cudnn_rnn *rnn, int64_t count)
{
    return dim_add(weights_before(rnn, rnn->cells),
                   dim_mul(dim_mul(2 * rnn->gates, rnn->units), count));
}

struct cudnn_cell cudnn_cell_at(const struct cudnn_rnn *rnn, int64_t index)
{
    int64_t inputs = index < rnn->directions ? rnn->inputs : rnn->directions * rnn->units;
    int64_t weights = weights_before(rnn, index), bias = biases_before(rnn, index);
    int64_t width = rnn->gates * rnn->units;

    return (struct cudnn_cell){inputs, weights, weights + width * inputs, bias, bias + width};
}

/* The outputs after the states are for training, and stay empty. */
bool shape_cudnn_rnn(struct shape_call *call)
{
    struct cudnn_rnn rnn;

    for (int i = CUDNN_C + 1; i < call->out_count; i++)
        call->out[i] = (struct type){i == 4 ? DT_INT8 : call->in[0].dtype, .shape = SHAPE(0)};
    if (!require_rank(call, CUDNN_X, 3) || !require_rank(call, CUDNN_H, 3) ||
        !cudnn_resolve(call->node, &call->in[CUDNN_X].shape, &call->in[CUDNN_H].shape, &rnn,
                       call->err))
        return false;

    int64_t width = dim_mul(rnn.directions, rnn.units);
    int64_t params = cudnn_is_sized(&rnn) ? biases_before(&rnn, rnn.cells) : UNKNOWN;
    struct shape state = input_shape(call, CUDNN_H, 3);

    call->out[0].shape =
        rnn.is_time_major ? SHAPE(rnn.steps, rnn.batch, width) : SHAPE(rnn.batch, rnn.steps, width);
    call->out[CUDNN_H].shape = state;
    call->out[CUDNN_C].shape = rnn.mode == CUDNN_LSTM ? state : SCALAR_SHAPE;
    if (params > MAX_ELEMENTS)
        return bad_input(call->err, "the layers are impossibly large");
    return require_shape(call, CUDNN_PARAMS, &SHAPE(params)) &&
           (rnn.mode != CUDNN_LSTM || require_shape(call, CUDNN_C, &state)) &&
           (call->in_count <= CUDNN_LENGTHS ||
            require_shape(call, CUDNN_LENGTHS, &SHAPE(rnn.batch)));
}

/* out = x * matrix^T + bias, for a matrix and a bias that start there among the parameters. */
static void project(const struct kernel_call *call, struct tensor *out, const struct tensor *x,
                    int64_t weights, int64_t bias, struct tensor **packed)
{
    int64_t rows = out->shape.dims[0], columns = out->shape.dims[1],
            depth = shape_dim(&x->shape, -1);
    struct tensor *matrix = tensor_view(call->in[CUDNN_PARAMS], weights, &SHAPE(columns, depth));
    struct gemm gemm = plain_gemm(out, x, matrix, rows, depth, columns);

    gemm.depth_step = 1;
    gemm.column_step = depth;
    gemm.epilogue.bias = call->in[CUDNN_PARAMS]->f32 + bias;
    gemm.packed = packed;
    if (rows > 0)
        gemm_run(call->runtime, &gemm);
    tensor_release(matrix);
}

/* Returns one unit's next h, and updates its c. Its gates lie `units` apart in x and in r. */
static float next_state(const struct cudnn_rnn *rnn, const float *x, const float *r, float h,
                        float *c)
{
    int64_t u = rnn->units;

    if (rnn->mode == CUDNN_RELU || rnn->mode == CUDNN_TANH)
        return rnn->mode == CUDNN_RELU ? float_max(x[0] + r[0], 0) : float_tanh(x[0] + r[0]);

    float first = float_sigmoid(x[0] + r[0]), second = float_sigmoid(x[u] + r[u]);

    if (rnn->mode == CUDNN_GRU)
        return second * h + (1 - second) * float_tanh(x[2 * u] + first * r[2 * u]);
    *c = second * *c + first * float_tanh(x[2 * u] + r[2 * u]);
    return float_sigmoid(x[3 * u] + r[3 * u]) * float_tanh(*c);
}

/* Past its length, a sequence keeps its state and gives zeros. */
static void advance(const struct cudnn_pass *pass, int64_t step, int64_t sequence)
{
    const struct cudnn_rnn *rnn = pass->rnn;
    const struct kernel_call *call = pass->call;
    int64_t row = rnn->is_time_major ? step * rnn->batch + sequence : sequence * rnn->steps + step;
    int64_t units = rnn->units, width = rnn->gates * units;
    bool is_live =
        call->in_count <= CUDNN_LENGTHS || step < tensor_get_int(call->in[CUDNN_LENGTHS], sequence);
    float *h = pass->h->f32 + sequence * units;
    float *y = pass->y->f32 + (row * rnn->directions + pass->index % rnn->directions) * units;

    for (int64_t i = 0; i < units; i++) {
        if (is_live)
            h[i] = next_state(rnn, pass->from_x->f32 + row * width + i,
                              pass->from_h->f32 + sequence * width + i, h[i],
                              pass->c + sequence * units + i);
        y[i] = is_live ? h[i] : 0;
    }
}

static void run_pass(struct cudnn_pass *pass, const struct tensor *x)
{
    const struct cudnn_rnn *rnn = pass->rnn;
    struct cudnn_cell cell = cudnn_cell_at(rnn, pass->index);
    int64_t first = pass->index * rnn->batch * rnn->units;
    struct tensor *packed = NULL;

    pass->h = tensor_view(pass->call->out[CUDNN_H], first, &SHAPE(rnn->batch, rnn->units));
    pass->c = rnn->mode == CUDNN_LSTM ? pass->call->out[CUDNN_C]->f32 + first : pass->h->f32;
    project(pass->call, pass->from_x, x, cell.input_weights, cell.input_bias, NULL);
    for (int64_t i = 0; rnn->batch > 0 && i < rnn->steps; i++) {
        project(pass->call, pass->from_h, pass->h, cell.recurrent_weights, cell.recurrent_bias,
                &packed);
        for (int64_t sequence = 0; sequence < rnn->batch; sequence++)
            advance(pass, pass->index % rnn->directions ? rnn->steps - 1 - i : i, sequence);
    }
    tensor_release(packed);
    tensor_release(pass->h);
}

bool cpu_cudnn_rnn(struct kernel_call *call)
{
    struct tensor *const *in = call->in, *const *out = call->out;
    struct cudnn_rnn rnn;

    if (!cudnn_resolve(call->node, &in[CUDNN_X]->shape, &in[CUDNN_H]->shape, &rnn, call->err) ||
        (call->in_count > CUDNN_LENGTHS &&
         !check_indices(in[CUDNN_LENGTHS], rnn.steps + 1, call->err)))
        return false;

    struct cudnn_pass pass = {call, &rnn, .y = out[0]};
    int64_t width = rnn.gates * rnn.units;

    pass.from_x = tensor_new_checked(DT_FLOAT, &SHAPE(rnn.steps * rnn.batch, width),
                                     call->runtime->limits, call->err);
    if (!pass.from_x)
        return false;
    pass.from_h = tensor_new(DT_FLOAT, &SHAPE(rnn.batch, width));
    tensor_clear(out[CUDNN_C]);
    for (int i = CUDNN_H; i <= (rnn.mode == CUDNN_LSTM ? CUDNN_C : CUDNN_H); i++)
        tensor_copy(out[i], 0, in[i], 0, in[i]->count);
    while (pass.index < rnn.cells) {
        /* Each layer overwrites the result of the one before, so it reads a copy. */
        struct tensor *x = pass.index == 0 ? tensor_retain(in[CUDNN_X])
                                           : tensor_from(DT_FLOAT, &out[0]->shape, out[0]->data);

        for (int i = 0; i < rnn.directions; i++, pass.index++)
            run_pass(&pass, x);
        tensor_release(x);
    }
    tensor_release(pass.from_x);
    tensor_release(pass.from_h);
    return true;
}

/* The weights and the biases come in the order that the parameters have. */
bool shape_cudnn_params(struct shape_call *call)
{
    int64_t count = 0;

    for (int i = CUDNN_FIRST_WEIGHT; i < call->in_count; i++)
        count = dim_add(count, shape_elements(&call->in[i].shape));
    call->out[0].shape = SHAPE(count);
    return check_options(call->node, call->err);
}

bool cpu_cudnn_params(struct kernel_call *call)
{
    int64_t count = 0;

    for (int i = CUDNN_FIRST_WEIGHT; i < call->in_count; count += call->in[i++]->count)
        tensor_copy(call->out[0], count, call->in[i], 0, call->in[i]->count);
    return true;
}
