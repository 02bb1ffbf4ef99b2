/* parser.h - tokens to trees, by recursive descent. Private to this folder.
 *
 * After a fault the functions still return a tree, which is not to be evaluated; see lexer.h.
 */
#pragma once

#include "expr/lexer.h"
#include "expr/tree.h"

typedef struct {
    Lexer lexer;
    Arena *arena;
    int nesting;
    const char *const *inputs; /* the names that a formula may read */
    bool *inputs_read;         /* set for each of them that it does */
} Parser;

/* Each of these reads up to the end of the lexer's text. */
Expr *parser_read_expression(Parser *parser);
void parser_read_ad(Parser *parser, Ad *ad);         /* [a = 1; b = 2] */
void parser_read_definition(Parser *parser, Ad *ad); /* a = 1 */
