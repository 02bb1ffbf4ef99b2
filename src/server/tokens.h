/* tokens.h - what stands for a user over HTTP.
 *
 * The database has only the hash of a bearer token. The secret of its AWS key pair is worked out
 * from the token's id and a key in a file of its own, so a backup gives neither away.
 */
#pragma once

#include "server/call.h"

void tokens_restore(Server *server);

/* Each gives the id of a token, or null if the text cannot be one. Only the
 * first proves anything. */
char *token_of_bearer(const Server *server, const char *bearer);
char *token_of_access_key(const char *access_key_id);

/* False once it has expired or been revoked. */
bool token_is_valid(const Server *server, const char *id);

char *token_aws_secret(const Server *server, const char *id, GError **error);

/* For a caller who has proved that the token is theirs. One that works only once is then spent. */
bool token_begin_session(Server *server, const char *id, Session *session);

/* For when the port is given up: whoever takes it next may be sent the token of an open page. */
void tokens_end_transient(Server *server);

/* A bearer token for the caller that works once, and not for long: for a link that logs in. */
char *token_for_login(Call *call, GError **error);
