/* source.h - whole texts to trees: their size, their lines, and where a fault lies. Private. */
#pragma once

#include "expr/parser.h"

/* Reads `text` as an expression, and clears the parser's lexer. Fails as expr_parse does. */
Expr *source_compile(Parser *parser, const char *text, size_t *column, GError **error);
