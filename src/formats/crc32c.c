#include "formats/crc32c.h"

#include <string.h>

#include "base/os.h"

/* The table for four bits at a time, worked out by the compiler from the reversed polynomial. */
#define ONE_BIT(crc) ((crc) >> 1 ^ ((crc)&1U) * 0x82f63b78U)
#define FOUR_BITS(crc) ONE_BIT(ONE_BIT(ONE_BIT(ONE_BIT(crc))))
#define FOUR_ENTRIES(n) FOUR_BITS(n), FOUR_BITS((n) + 1), FOUR_BITS((n) + 2), FOUR_BITS((n) + 3)

static uint32_t extend_portably(uint32_t state, const uint8_t *bytes, size_t size)
{
    static const uint32_t table[16] = {FOUR_ENTRIES(0U), FOUR_ENTRIES(4U), FOUR_ENTRIES(8U),
                                       FOUR_ENTRIES(12U)};

    for (size_t i = 0; i < size; i++) {
        state ^= bytes[i];
        state = state >> 4 ^ table[state & 15];
        state = state >> 4 ^ table[state & 15];
    }
    return state;
}

#if defined(__x86_64__)
#include <nmmintrin.h>
#define WORD_TARGET __attribute__((target("sse4.2")))
#define has_word_instruction() os_has_avx2() /* which implies SSE 4.2 */
#define extend_by_word(state, word) (uint32_t) _mm_crc32_u64(state, word)
#elif defined(__ARM_FEATURE_CRC32)
#include <arm_acle.h>
#define WORD_TARGET
#define has_word_instruction() true
#define extend_by_word(state, word) __crc32cd(state, word)
#endif

#ifdef WORD_TARGET
WORD_TARGET static uint32_t extend_by_words(uint32_t state, const uint8_t *bytes, size_t size)
{
    uint64_t word;

    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        state = extend_by_word(state, word);
    }
    return extend_portably(state, bytes, size);
}
#endif

uint32_t crc32c(uint32_t crc, const void *bytes, size_t size)
{
#ifdef WORD_TARGET
    if (size >= 64 && has_word_instruction())
        return ~extend_by_words(~crc, bytes, size);
#endif
    return ~extend_portably(~crc, bytes, size);
}

uint32_t crc32c_masked(uint32_t crc)
{
    return (crc >> 15 | crc << 17) + 0xa282ead8U;
}
