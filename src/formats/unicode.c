#include "formats/unicode.h"

#include <iconv.h>

#include "formats/wrong_file.h"

void put_utf8(struct text *out, uint32_t code_point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int tail = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);

    text_add_bytes(out, &(uint8_t){(uint8_t)(leads[tail] | code_point >> (6 * tail))}, 1);
    while (tail-- > 0)
        text_add_bytes(out, &(uint8_t){(uint8_t)(0x80 | (code_point >> (6 * tail) & 0x3f))}, 1);
}

struct span skip_byte_order_mark(struct span text)
{
    size_t size = HAS_MAGIC(text, 0, UTF8_BYTE_ORDER_MARK) ? strlen(UTF8_BYTE_ORDER_MARK) : 0;

    return size > 0 ? (struct span){text.data + size, text.size - size} : text;
}

bool is_utf16(struct span text)
{
    return HAS_MAGIC(text, 0, "\xff\xfe") || HAS_MAGIC(text, 0, "\xfe\xff");
}

struct buffer *utf8_from_utf16(struct span text, struct diagnostic *err)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");

    if ((intptr_t)converter == -1) {
        error_set_errno(err, "this system cannot decode UTF-16");
        return NULL;
    }

    size_t left = text.size & ~(size_t)1, room = left / 2 * 3;
    struct buffer *utf8 = buffer_new(room);
    char *from = (char *)text.data, *to = (char *)utf8->data;

    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    utf8->size -= room;
    if (left == 0)
        return utf8;
    error_set(err, CAUSE_INPUT, "byte %zu is not UTF-16 text", text.size - left);
    buffer_release(utf8);
    return NULL;
}
