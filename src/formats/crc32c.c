#include "formats/crc32c.h"

#include <pthread.h>
#include <string.h>

#include "base/os.h"

/* Table k gives the effect of a byte that k others follow, so eight bytes go at once. */
static uint32_t tables[8][256];

static void fill_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t state = byte;

        for (int bit = 1; bit <= 64; bit++) {
            state = state >> 1 ^ (state & 1) * 0x82f63b78U;
            if (bit % 8 == 0)
                tables[bit / 8 - 1][byte] = state;
        }
    }
}

static uint32_t extend_portably(uint32_t state, const uint8_t *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint64_t word;

    pthread_once(&once, fill_tables);
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        word ^= state;
        state = 0;
        for (int k = 0; k < 8; k++)
            state ^= tables[7 - k][word >> 8 * k & 0xff];
    }
    for (size_t i = 0; i < size; i++)
        state = state >> 8 ^ tables[0][(state ^ bytes[i]) & 0xff];
    return state;
}

#if defined(__x86_64__)
#include <nmmintrin.h>
#define WORD_TARGET __attribute__((target("sse4.2")))
#define has_word_instruction() os_has_fast_simd() /* which implies SSE 4.2 */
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
