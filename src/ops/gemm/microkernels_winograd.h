/* The part of microkernels_body.h that transforms the tiles of ops/nn/winograd.c. */

SPECIALIZED void spread_four(lanes a, lanes b, lanes c, lanes d, lanes *points)
{
    points[0] = a - c;
    points[1] = b + c;
    points[2] = c - b;
    points[3] = b - d;
}

TARGET static void spread_tile(float *const *pixels, ptrdiff_t channels, float *points,
                               ptrdiff_t step)
{
    for (ptrdiff_t c = 0; c < channels; c += LANES) {
        lanes rows[4][4], column[4];

        UNROLLED
        for (int y = 0; y < 4; y++)
            spread_four(load(pixels[4 * y] + c), load(pixels[4 * y + 1] + c),
                        load(pixels[4 * y + 2] + c), load(pixels[4 * y + 3] + c), rows[y]);
        UNROLLED
        for (int x = 0; x < 4; x++) {
            spread_four(rows[0][x], rows[1][x], rows[2][x], rows[3][x], column);
            UNROLLED
            for (int y = 0; y < 4; y++)
                store(points + (4 * y + x) * step + c, column[y]);
        }
    }
}

TARGET static void gather_tile(const float *sums, ptrdiff_t step, ptrdiff_t channels,
                               const struct epilogue *given, float *const *results)
{
    const struct epilogue epilogue = *given;

    for (ptrdiff_t c = 0; c < channels; c += LANES) {
        lanes rows[2][4];

        UNROLLED
        for (int y = 0; y < 4; y++) {
            const float *row = sums + 4 * y * step + c;
            lanes second = load(row + step), third = load(row + 2 * step);

            rows[0][y] = load(row) + second + third;
            rows[1][y] = second - third - load(row + 3 * step);
        }
        UNROLLED
        for (int x = 0; x < 2; x++) {
            lanes pair[TILE_ROWS][TILE_VECTORS];

            start_sums(pair, 1, 1, epilogue.bias ? epilogue.bias + c : NULL);

            lanes second = pair[0][0] + rows[x][1];

            UNROLLED
            for (int y = 0; y < 2; y++) {
                pair[0][0] =
                    y ? second - rows[x][2] - rows[x][3] : rows[x][0] + second + rows[x][2];
                store_sums(pair, 1, 1, &epilogue, c, results[2 * y + x] + c, 0);
            }
        }
    }
}
