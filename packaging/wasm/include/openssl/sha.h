/* The part of libcrypto that tf2js calls, which host.js answers. */
#ifndef OPENSSL_SHA_H
#define OPENSSL_SHA_H

#include <stddef.h>

#define SHA256_DIGEST_LENGTH 32

/* The host keeps the state, under this struct's address. */
typedef struct {
    char unused;
} SHA256_CTX;

void SHA256_Init(SHA256_CTX *state);
void SHA256_Update(SHA256_CTX *state, const void *bytes, size_t size);
void SHA256_Final(unsigned char *digest, SHA256_CTX *state);

#endif
