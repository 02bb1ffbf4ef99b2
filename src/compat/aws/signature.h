/* signature.h - AWS Signature Version 4, for a POST with no query. */
#pragma once

#include "server/http/exchange.h"

#define SIGNATURE_SCHEME "AWS4-HMAC-SHA256"

typedef struct {
    char *token; /* the id of the one whose key pair signed */
    char *region;
    const char *fault; /* AWS's name for a refusal */
} Signer;

void signer_clear(Signer *signer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Signer, signer_clear)

bool signature_verify(const Exchange *exchange, const char *service, Signer *signer,
                      GError **error);
