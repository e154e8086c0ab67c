/* The layout of UTF-8. */
#ifndef OPS_STRING_UNICODE_H
#define OPS_STRING_UNICODE_H

enum {
    MOST_FOLLOWERS = 3,
    FOLLOWER_BITS = 6,
    FIRST_FOLLOWER = 0x80,
    LAST_FOLLOWER = 0xbf,
    LAST_CONTROL = 0x1f,
};

/* What the first byte of a character says. */
struct utf8_lead {
    int payload;         /* the highest bits of the code point */
    int followers;       /* how many bytes must follow; -1 if no character starts with this one */
    int lowest, highest; /* the range of the first follower; empty if none may follow */
};

struct utf8_lead utf8_lead(int byte);

#endif
