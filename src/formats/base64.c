#include "formats/base64.h"

#include <openssl/evp.h>

void base64_encode(struct string bytes, struct text *out)
{
    enum { GROUPS = 16 };
    const size_t most = (size_t)3 * GROUPS;
    unsigned char digits[4 * GROUPS + 1];

    for (size_t done = 0; done < bytes.size; done += most) {
        EVP_EncodeBlock(digits, (const unsigned char *)bytes.bytes + done,
                        (int)MIN(bytes.size - done, most));
        text_add(out, (const char *)digits);
    }
}

bool base64_decode(const char *digits, struct arena *arena, struct string *bytes)
{
    size_t length = strcspn(digits, "=");

    if (length > INT32_MAX / 2 || length % 4 == 1)
        return false;

    /* OpenSSL takes only whole groups, so zero digits stand in for the padding. */
    char *padded = arena_format(arena, "%.*s%.*s", (int)length, digits, (int)(-length % 4), "AAA");
    unsigned char *decoded = arena_alloc(arena, length + 4, 1);
    int size = EVP_DecodeBlock(decoded, (const unsigned char *)padded, (int)strlen(padded));

    *bytes = (struct string){(const char *)decoded, length * 3 / 4};
    decoded[bytes->size] = '\0';
    return size >= 0;
}
