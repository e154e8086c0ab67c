/* libcrypto's base64, which host.js answers. */
#ifndef OPENSSL_EVP_H
#define OPENSSL_EVP_H

void EVP_EncodeBlock(unsigned char *digits, const unsigned char *bytes, int size);
int EVP_DecodeBlock(unsigned char *bytes, const unsigned char *digits, int length);

#endif
