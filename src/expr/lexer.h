/* lexer.h - text to tokens. Private to this folder.
 *
 * The first fault is kept, and from then on every token is TOKEN_END. So the parser runs to its
 * end without checking each step, and looks at `error` once.
 */
#pragma once

#include "base/error.h"
#include "expr/symbol.h"
#include "expr/value.h"

typedef enum { TOKEN_END, TOKEN_LITERAL, TOKEN_NAME, TOKEN_SYMBOL } TokenKind;

typedef struct {
    TokenKind kind;
    const char *start, *end;
    Symbol symbol;
    Value value; /* a literal, or a name as a string; its text lasts until the next token */
} Token;

typedef struct {
    Dialect dialect;
    bool old_strings; /* a backslash escapes only a double quote */
    Token token;
    GString *buffer;
    GError *error;
    const char *fault; /* where `error` lies */
} Lexer;

/* Reads the first token of `text`. */
void lexer_start(Lexer *lexer, const char *text);
void lexer_advance(Lexer *lexer);
void lexer_clear(Lexer *lexer);

/* If the token is a minus that touches a number, makes one token of the two. */
void lexer_join_sign(Lexer *lexer);

void lexer_fail(Lexer *lexer, const char *where, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Whether `name` can be written without quotes. */
bool lexer_is_plain_name(const char *name);
