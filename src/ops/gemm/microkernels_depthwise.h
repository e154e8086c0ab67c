/* The part of microkernels_body.h for depthwise convolutions. */

/* What a loop is compiled for. */
struct depthwise_form {
    int pixels, vectors;
    /* If these are not 0, the taps lie side by side, and neighbouring pixels share their loads. */
    int columns, stride;
};

SPECIALIZED void add_tap(struct depthwise_form form, lanes sums[TILE_ROWS][TILE_VECTORS],
                         const float *in, ptrdiff_t pixel_step, const float *filter)
{
    UNROLLED
    for (int v = 0; v < form.vectors; v++) {
        lanes weights = load(filter + v * LANES);

        UNROLLED
        for (int p = 0; p < form.pixels; p++)
            sums[p][v] = multiply_add(load(in + p * pixel_step + v * LANES), weights, sums[p][v]);
    }
}

SPECIALIZED void add_shared_taps(struct depthwise_form form, lanes sums[TILE_ROWS][TILE_VECTORS],
                                 const float *in, const float *filter, ptrdiff_t channels)
{
    UNROLLED
    for (int column = 0; column < form.columns; column++) {
        lanes weights = load(filter + column * channels);

        UNROLLED
        for (int p = 0; p < form.pixels; p++)
            sums[p][0] =
                multiply_add(load(in + (p * form.stride + column) * channels), weights, sums[p][0]);
    }
}

SPECIALIZED void depthwise_block(const struct depthwise_job *job, struct depthwise_form form,
                                 ptrdiff_t pixel, ptrdiff_t channel)
{
    const float *in = job->in + pixel * job->in_pixel_step + channel,
                *filter = job->filter + channel;
    lanes sums[TILE_ROWS][TILE_VECTORS];

    start_sums(sums, form.pixels, form.vectors,
               job->epilogue.bias ? job->epilogue.bias + channel : NULL);
    for (ptrdiff_t row = 0; row < job->rows;
         row++, in += job->in_row_step, filter += job->filter_row_step) {
        add_shared_taps(form, sums, in, filter, job->channels);
        for (ptrdiff_t column = 0; form.columns == 0 && column < job->columns; column++)
            add_tap(form, sums, in + column * job->in_column_step, job->in_pixel_step,
                    filter + column * job->channels);
    }
    store_sums(sums, form.pixels, form.vectors, &job->epilogue, channel,
               job->out + pixel * job->channels + channel, job->channels);
}

TARGET static void depthwise_element(const struct depthwise_job *job, ptrdiff_t pixel,
                                     ptrdiff_t channel)
{
    float sum = 0;

    for (ptrdiff_t row = 0; row < job->rows; row++)
        for (ptrdiff_t column = 0; column < job->columns; column++)
            sum += job->in[pixel * job->in_pixel_step + row * job->in_row_step +
                           column * job->in_column_step + channel] *
                   job->filter[row * job->filter_row_step + column * job->channels + channel];
    job->out[pixel * job->channels + channel] = epilogue_apply(&job->epilogue, sum, channel);
}

/* Computes as many whole groups of pixels as there are from `pixel` on, and returns the next. */
SPECIALIZED ptrdiff_t depthwise_pixels(const struct depthwise_job *given,
                                       struct depthwise_form form, ptrdiff_t pixel)
{
    const struct depthwise_job job = *given; /* which no store can change */

    for (; pixel + form.pixels <= job.pixels; pixel += form.pixels) {
        ptrdiff_t channel = 0;

        for (; channel + form.vectors * LANES <= job.channels; channel += form.vectors * LANES)
            depthwise_block(&job, form, pixel, channel);
        for (; channel < job.channels; channel++)
            for (int p = 0; p < form.pixels; p++)
                depthwise_element(given, pixel + p, channel);
    }
    return pixel;
}

static bool has_form(const struct depthwise_job *job, int columns, int stride)
{
    return job->columns == columns && job->in_column_step == job->channels &&
           job->in_pixel_step == stride * job->channels;
}

TARGET static void depthwise(const struct depthwise_job *job)
{
    ptrdiff_t pixel = 0;

    if (has_form(job, 3, 1))
        pixel = depthwise_pixels(job, (struct depthwise_form){4, 1, 3, 1}, pixel);
    else if (has_form(job, 3, 2))
        pixel = depthwise_pixels(job, (struct depthwise_form){3, 1, 3, 2}, pixel);
    else if (has_form(job, 5, 1))
        pixel = depthwise_pixels(job, (struct depthwise_form){3, 1, 5, 1}, pixel);
    else if (has_form(job, 7, 1))
        pixel = depthwise_pixels(job, (struct depthwise_form){4, 1, 7, 1}, pixel);
    if (job->channels % (TILE_VECTORS * LANES) != 0) {
        pixel = depthwise_pixels(job, (struct depthwise_form){4, 1, 0, 0}, pixel);
        depthwise_pixels(job, (struct depthwise_form){1, 1, 0, 0}, pixel);
    } else {
        pixel = depthwise_pixels(job, (struct depthwise_form){3, TILE_VECTORS, 0, 0}, pixel);
        depthwise_pixels(job, (struct depthwise_form){1, TILE_VECTORS, 0, 0}, pixel);
    }
}
