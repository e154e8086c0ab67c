/* SHA-256, the digest that browsers can check too. */
#ifndef FORMATS_SHA256_H
#define FORMATS_SHA256_H

/* The EVP interface takes milliseconds to start, and allocates. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <stdbool.h>
#include <string.h>

enum { DIGEST_DIGITS = 2 * SHA256_DIGEST_LENGTH };

/* In lower-case hexadecimal. */
struct digest {
    char text[DIGEST_DIGITS + 1];
};

static inline bool starts_with_digest(const char *text)
{
    return strspn(text, "0123456789abcdef") == DIGEST_DIGITS;
}

static inline struct digest sha256_finish(SHA256_CTX *state)
{
    unsigned char bytes[SHA256_DIGEST_LENGTH];
    struct digest digest = {{0}};

    SHA256_Final(bytes, state);
    for (size_t i = 0; i < 2 * sizeof bytes; i++)
        digest.text[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    return digest;
}

#endif
