#include "formats/unicode.h"

#include "formats/wrong_file.h"

void put_utf8(struct text *out, uint32_t code_point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int tail = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);

    text_add_bytes(out, &(uint8_t){(uint8_t)(leads[tail] | code_point >> (6 * tail))}, 1);
    while (tail-- > 0)
        text_add_bytes(out, &(uint8_t){(uint8_t)(0x80 | (code_point >> (6 * tail) & 0x3f))}, 1);
}

bool is_utf16(struct span text)
{
    return HAS_MAGIC(text, 0, "\xff\xfe") || HAS_MAGIC(text, 0, "\xfe\xff");
}

static uint32_t utf16_unit(struct span text, size_t at)
{
    size_t high = text.data[0] == 0xff;

    return at + 1 < text.size ? (uint32_t)text.data[at + high] << 8 | text.data[at + !high] : 0;
}

struct buffer *utf8_from_utf16(struct span text)
{
    struct text out = {0};

    for (size_t at = 2; at + 1 < text.size; at += 2) {
        uint32_t unit = utf16_unit(text, at), next = utf16_unit(text, at + 2);

        if ((unit & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            unit = 0x10000 + ((unit & 0x3ff) << 10 | (next & 0x3ff));
            at += 2;
        }
        put_utf8(&out, unit);
    }
    return buffer_from_text(&out);
}
