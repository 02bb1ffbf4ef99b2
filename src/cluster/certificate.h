/* certificate.h - keys and certificates, as PEM text. */
#pragma once

#include "base/error.h"

typedef struct {
    char *certificate, *key;
} KeyPair;

typedef enum { FOR_AUTHORITY, FOR_SERVER, FOR_CLIENT } Purpose;

/* `authority` is null for an authority itself. */
bool key_pair_issue(KeyPair *pair, const KeyPair *authority, Purpose purpose, const char *name,
                    GError **error);
void key_pair_clear(KeyPair *pair);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeyPair, key_pair_clear)
