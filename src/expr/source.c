#include "expr/source.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static size_t column_of(const char *line, const char *place)
{
    size_t column = 1;
    for (; line < place; line++)
        column += (*line & 0xc0) != 0x80;
    return column;
}

static void check_length(Lexer *lexer, const char *text)
{
    if (strnlen(text, EXPR_MAX_TEXT + 1) > EXPR_MAX_TEXT)
        lexer_fail(lexer, text, "the text is longer than %d bytes", EXPR_MAX_TEXT);
}

Expr *source_compile(Parser *parser, const char *text, size_t *column, GError **error)
{
    Lexer *lexer = &parser->lexer;
    check_length(lexer, text);
    lexer_start(lexer, text);
    Expr *expr = parser_read_expression(parser);
    if (lexer->error) {
        expr = nullptr;
        if (column)
            *column = column_of(text, lexer->fault);
        g_propagate_error(error, g_steal_pointer(&lexer->error));
    }
    lexer_clear(lexer);
    return expr;
}

Expr *expr_parse(const char *text, size_t *column, GError **error)
{
    Arena arena = {};
    Parser parser = {.lexer.dialect = DIALECT_CLASSAD, .arena = &arena};
    Expr *expr = source_compile(&parser, text, column, error);
    if (expr)
        expr->owned = g_memdup2(&arena, sizeof arena);
    else
        arena_clear(&arena);
    return expr;
}

void expr_free(Expr *expr)
{
    if (!expr)
        return;
    g_autofree Arena *arena = expr->owned;
    arena_clear(arena);
}

bool ad_set_expression(Ad *ad, const char *name, const char *text, size_t *column, GError **error)
{
    Parser parser = {.lexer.dialect = DIALECT_CLASSAD, .arena = &ad->arena};
    const Expr *expr = source_compile(&parser, text, column, error);
    if (expr)
        ad_define(ad, &ad->arena, name_make(&ad->arena, name, strlen(name)), expr);
    return expr != nullptr;
}

/* The old syntax: a definition on each line, but for blank lines and comments. */
static void read_lines(Parser *parser, const char *text, Ad *ad)
{
    Lexer *lexer = &parser->lexer;
    lexer->old_strings = true;
    while (*text && !lexer->error) {
        size_t length = strcspn(text, "\r\n");
        g_autofree char *line = g_strchomp(g_strndup(text, length));
        if (line[strspn(line, " \t")] != '#') {
            lexer_start(lexer, line);
            if (lexer->token.kind != TOKEN_END)
                parser_read_definition(parser, ad);
        }
        if (lexer->error)
            lexer->fault = text + (lexer->fault - line);
        text += length + (text[length] != '\0');
    }
}

static void fail_at_line(GError **error, const char *text, const Lexer *lexer)
{
    size_t number = 1;
    const char *line = text;
    for (const char *at = text; at < lexer->fault; at++) {
        if (*at == '\n' || (*at == '\r' && at[1] != '\n')) {
            number++;
            line = at + 1;
        }
    }
    set_error(error, ROTA_ERROR_INVALID, "line %zu, column %zu: %s", number,
              column_of(line, lexer->fault), lexer->error->message);
}

Ad *ad_parse(const char *text, GError **error)
{
    if (g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    Ad *ad = ad_new();
    Parser parser = {.lexer.dialect = DIALECT_CLASSAD, .arena = &ad->arena};
    Lexer *lexer = &parser.lexer;

    lexer_start(lexer, text);
    bool bracketed =
        lexer->token.kind == TOKEN_SYMBOL && lexer->token.symbol == SYMBOL_OPEN_BRACKET;
    g_clear_error(&lexer->error); /* it may be a comment of the old syntax */
    check_length(lexer, text);
    if (bracketed)
        parser_read_ad(&parser, ad);
    else
        read_lines(&parser, text, ad);

    if (lexer->error) {
        fail_at_line(error, text, lexer);
        g_clear_pointer(&ad, ad_free);
    }
    lexer_clear(lexer);
    return ad;
}
