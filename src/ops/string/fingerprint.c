/* StringToHashBucketFast, whose hash is FarmHash's Fingerprint64. */
#include "ops/string/fingerprint.h"

#include "ops/core/operands.h"
#include "ops/core/ops.h"

static const uint64_t K0 = 0xc3a5c85c97cb3127U, K1 = 0xb492b66fbe98f273U, K2 = 0x9ae16a3b2f90404fU;

static uint64_t load(const uint8_t *bytes, size_t size)
{
    uint64_t word = 0;

    memcpy(&word, bytes, size);
    return word;
}

static uint64_t word(const uint8_t *bytes)
{
    return load(bytes, 8);
}

static uint64_t rotate_right(uint64_t value, int bits)
{
    return value >> bits | value << (64 - bits);
}

static uint64_t fold_high_bits(uint64_t value)
{
    return value ^ value >> FOLDED_BITS;
}

static uint64_t mix_two(uint64_t first, uint64_t second, uint64_t factor)
{
    return fold_high_bits((second ^ fold_high_bits((first ^ second) * factor)) * factor) * factor;
}

static uint64_t hash_up_to_16(const uint8_t *bytes, size_t size)
{
    uint64_t factor = K2 + 2 * size;

    if (size >= 8) {
        uint64_t head = word(bytes) + K2, tail = word(bytes + size - 8);

        return mix_two(rotate_right(tail, 37) * factor + head,
                       (rotate_right(head, 25) + tail) * factor, factor);
    }
    if (size >= 4)
        return mix_two(size + (load(bytes, 4) << 3), load(bytes + size - 4, 4), factor);
    if (size == 0)
        return K2;

    uint64_t front = bytes[0] + ((uint64_t)bytes[size / 2] << 8);
    uint64_t back = size + ((uint64_t)bytes[size - 1] << 2);

    return fold_high_bits(front * K2 ^ back * K0) * K2;
}

static uint64_t spread(uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    return rotate_right(a + b, 43) + rotate_right(c, 30) + d;
}

/* One round over the first and last 16 bytes, and beyond 32 a second over those next to them. */
static uint64_t hash_up_to_64(const uint8_t *bytes, size_t size)
{
    const uint8_t *end = bytes + size;
    uint64_t factor = K2 + 2 * size;
    uint64_t a = word(bytes) * (size > 32 ? K2 : K1), b = word(bytes + 8);
    uint64_t c = word(end - 8) * factor, partial = spread(a, b, c, word(end - 16) * K2);
    uint64_t hash = mix_two(partial, a + rotate_right(b + K2, 18) + c, factor);

    if (size <= 32)
        return hash;

    uint64_t e = word(bytes + 16) * factor, f = word(bytes + 24);
    uint64_t g = (partial + word(end - 32)) * factor;

    return mix_two(spread(e, f, g, (hash + word(end - 24)) * factor),
                   e + rotate_right(f + a, 18) + g, factor);
}

struct lane {
    uint64_t low, high;
};

struct hash_state {
    uint64_t x, y, z;
    struct lane v, w;
};

static struct lane absorb_32(const uint8_t *bytes, uint64_t low_seed, uint64_t high_seed)
{
    uint64_t start = low_seed + word(bytes), sum = start + word(bytes + 8) + word(bytes + 16);
    uint64_t last = word(bytes + 24);

    return (struct lane){sum + last, rotate_right(high_seed + start + last, 21) +
                                         rotate_right(sum, 44) + start};
}

static void absorb_64(struct hash_state *s, const uint8_t *bytes, uint64_t factor, uint64_t weight)
{
    uint64_t x =
        rotate_right(s->x + s->y + s->v.low + word(bytes + 8), 37) * factor ^ s->w.high * weight;
    uint64_t y = rotate_right(s->y + s->v.high + word(bytes + 48), 42) * factor +
                 s->v.low * weight + word(bytes + 40);
    uint64_t z = rotate_right(s->z + s->w.low, 33) * factor;

    *s = (struct hash_state){.x = z,
                             .y = y,
                             .z = x,
                             .v = absorb_32(bytes, s->v.high * factor, x + s->w.low),
                             .w = absorb_32(bytes + 32, z + s->w.high, y + word(bytes + 16))};
}

/* Whole blocks of 64 bytes, and then the last 64, which may overlap them. */
static uint64_t hash_long(const uint8_t *bytes, size_t size)
{
    const uint64_t seed = 81;
    struct hash_state s = {.x = seed * K2 + word(bytes), .y = seed * K1 + 113};

    s.z = fold_high_bits(s.y * K2 + 113) * K2;
    for (size_t at = 0; at + 64 < size; at += 64)
        absorb_64(&s, bytes + at, K1, 1);

    uint64_t factor = K1 + 2 * (s.z & 0xff);

    s.w.low += (size - 1) % 64;
    s.v.low += s.w.low;
    s.w.low += s.v.low;
    absorb_64(&s, bytes + size - 64, factor, 9);
    return mix_two(mix_two(s.v.low, s.w.low, factor) + fold_high_bits(s.y) * K0 + s.z,
                   mix_two(s.v.high, s.w.high, factor) + s.x, factor);
}

uint64_t fingerprint(struct string string)
{
    const uint8_t *bytes = (const uint8_t *)string.bytes;

    if (string.size <= 16)
        return hash_up_to_16(bytes, string.size);
    return string.size <= 64 ? hash_up_to_64(bytes, string.size) : hash_long(bytes, string.size);
}

static uint64_t scramble(uint64_t value)
{
    return fold_high_bits(value * COMBINING_FACTOR) * COMBINING_FACTOR;
}

uint64_t combine_fingerprints(uint64_t hash, uint64_t feature)
{
    return fold_high_bits(scramble(hash ^ COMBINING_FACTOR ^ scramble(feature)));
}

bool shape_hash_bucket(struct shape_call *call)
{
    call->out[0].dtype = attr_dtype(call->node, "out_type");
    if (attr_int(call->node, "num_buckets") < 1)
        return bad_input(call->err, "there must be at least one bucket");
    return require_index_dtype(call, call->out[0].dtype) && shape_same(call);
}

bool cpu_hash_bucket(struct kernel_call *call)
{
    uint64_t buckets = (uint64_t)attr_int(call->node, "num_buckets");

    for (int64_t i = 0; i < call->in[0]->count; i++)
        tensor_set_int(call->out[0], i, (int64_t)(fingerprint(call->in[0]->strings[i]) % buckets));
    return true;
}
