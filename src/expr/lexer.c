#include "expr/lexer.h"

#include "base/text.h"

#include <errno.h>
#include <math.h>

#define DIGITS "0123456789"

static const struct {
    const char *spelling;
    Token token;
} keywords[] = {
    {"true", {TOKEN_LITERAL, .value = {VALUE_BOOLEAN, .integer = 1}}},
    {"false", {TOKEN_LITERAL, .value = {VALUE_BOOLEAN, .integer = 0}}},
    {"undefined", {TOKEN_LITERAL, .value = {.type = VALUE_UNDEFINED}}},
    {"error", {TOKEN_LITERAL, .value = {.type = VALUE_ERROR}}},
    {"is", {TOKEN_SYMBOL, .symbol = SYMBOL_IS}},
    {"isnt", {TOKEN_SYMBOL, .symbol = SYMBOL_ISNT}},
};

static const Token *find_keyword(const char *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        if (g_ascii_strcasecmp(word, keywords[i].spelling) == 0)
            return &keywords[i].token;
    return nullptr;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '_')
        length++;
    return length;
}

bool lexer_is_plain_name(const char *name)
{
    return *name && !g_ascii_isdigit(*name) && !name[word_length(name)] && !find_keyword(name);
}

void lexer_fail(Lexer *lexer, const char *where, const char *format, ...)
{
    lexer->token.kind = TOKEN_END;
    if (lexer->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(message);
    set_error(&lexer->error, ROTA_ERROR_INVALID, "%s", printable);
    lexer->fault = where;
}

/* Stops at a comment that is never closed. */
static const char *skip_blanks(const Lexer *lexer, const char *at)
{
    for (;;) {
        const char *close;
        if (g_ascii_isspace(*at))
            at++;
        else if (at[0] == '/' && at[1] == '/' && lexer->dialect == DIALECT_CLASSAD)
            at = strchrnul(at, '\n');
        else if (at[0] == '/' && at[1] == '*' && (close = strstr(at + 2, "*/")))
            at = close + 2;
        else
            return at;
    }
}

static bool starts_number(const char *at)
{
    return g_ascii_isdigit(at[0]) || (at[0] == '.' && g_ascii_isdigit(at[1]));
}

static const char *skip_exponent(const char *at)
{
    if (g_ascii_tolower(*at) != 'e')
        return at;
    const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');
    return g_ascii_isdigit(*digits) ? digits + strspn(digits, DIGITS) : at;
}

static void read_number(Lexer *lexer, const char *start)
{
    const char *digits = start + (*start == '-');
    const char *point = digits + strspn(digits, DIGITS);
    bool formula = lexer->dialect == DIALECT_FORMULA;
    bool has_fraction = *point == '.' && (formula || g_ascii_isdigit(point[1]));
    const char *end = skip_exponent(has_fraction ? point + 1 + strspn(point + 1, DIGITS) : point);
    bool whole = end == point;

    errno = 0;
    Value value = whole && !formula ? value_integer(g_ascii_strtoll(start, nullptr, 10))
                                    : value_real(g_ascii_strtod(start, nullptr));
    bool too_large = value.type == VALUE_REAL ? isinf(value.real) : errno == ERANGE;
    lexer->token = (Token){TOKEN_LITERAL, start, end, .value = value};
    if (word_length(end) > 0 || *end == '.')
        lexer_fail(lexer, start, "malformed number: write it like 2048, 1.5 or 1e3, with no unit");
    else if (whole && *digits == '0' && end > digits + 1)
        lexer_fail(lexer, start, "a whole number cannot begin with 0");
    else if (too_large)
        lexer_fail(lexer, start, "the number is too large");
}

void lexer_join_sign(Lexer *lexer)
{
    const Token *token = &lexer->token;
    if (token->kind == TOKEN_SYMBOL && token->symbol == SYMBOL_MINUS && starts_number(token->end))
        read_number(lexer, token->start);
}

/* `*at` is just past a backslash, and moves past the escape. */
static char read_escape(const char **at)
{
    static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    const char *start = *at;
    const char *most = start + (*start <= '3' ? 3 : 2);
    int code = 0;
    for (; *at < most && **at >= '0' && **at <= '7'; ++*at)
        code = code * 8 + (**at - '0');
    if (*at > start)
        return (char)code;
    ++*at;
    const char *letter = strchr(letters, *start);
    return *(letter ? &controls[letter - letters] : start);
}

/* In the old syntax `\"` is a quote, except at the end of the line, as in "C:\temp\". */
static bool starts_escape(const Lexer *lexer, const char *at)
{
    if (at[0] != '\\' || !at[1])
        return false;
    return !lexer->old_strings || (at[1] == '"' && at[2]);
}

/* Adds the text between the quotes at `start` to the buffer, and returns what follows them. */
static const char *read_quoted(Lexer *lexer, const char *start)
{
    const char *at = start + 1;
    while (*at != *start) {
        if (!*at) {
            lexer_fail(lexer, start, "this %c is never closed", *start);
            return at;
        }
        const char *here = at++;
        char byte = *here;
        if (starts_escape(lexer, here))
            byte = read_escape(&at);
        if (!byte)
            lexer_fail(lexer, here, "text cannot hold a NUL byte");
        g_string_append_c(lexer->buffer, byte);
    }
    return at + 1;
}

static void read_text(Lexer *lexer, const char *start)
{
    Token *token = &lexer->token;
    *token = (Token){*start == '"' ? TOKEN_LITERAL : TOKEN_NAME, .start = start};
    const char *next = start;
    do {
        token->end = read_quoted(lexer, next);
        next = skip_blanks(lexer, token->end);
    } while (token->kind == TOKEN_LITERAL && *next == '"');
    token->value = value_string(lexer->buffer->str);
}

static void read_word(Lexer *lexer, const char *start)
{
    size_t length = word_length(start);
    const char *word = g_string_append_len(lexer->buffer, start, (gssize)length)->str;
    const Token *keyword = find_keyword(word);
    lexer->token = keyword ? *keyword : (Token){TOKEN_NAME, .value = value_string(word)};
    lexer->token.start = start;
    lexer->token.end = start + length;
}

static void read_symbol(Lexer *lexer, const char *start)
{
    Token *token = &lexer->token;
    *token = (Token){TOKEN_SYMBOL, .start = start, .end = start};
    for (Symbol symbol = 0; symbol < SYMBOL_COUNT; symbol++) {
        const char *spelling = symbols[symbol].spelling;
        if (*spelling != *start)
            continue;
        size_t length = strlen(spelling);
        if (start + length > token->end && strncmp(start, spelling, length) == 0) {
            token->symbol = symbol;
            token->end = start + length;
        }
    }
    const SymbolInfo *info = &symbols[token->symbol];
    if (token->end == start)
        lexer_fail(lexer, start, "unexpected character '%.*s'",
                   (int)(g_utf8_find_next_char(start, nullptr) - start), start);
    else if (start[0] == '/' && start[1] == '*')
        lexer_fail(lexer, start, "this comment is never closed");
    else if (info->dialects == DIALECT_FORMULA && lexer->dialect != DIALECT_FORMULA)
        lexer_fail(lexer, start, "'%s' is only for formulas: use pow(a, b)", info->spelling);
    else if (info->dialects == DIALECT_CLASSAD && lexer->dialect != DIALECT_CLASSAD)
        lexer_fail(lexer, start, "a formula cannot use '%s'%s", info->spelling,
                   token->symbol == SYMBOL_BIT_XOR ? ": write a power as a ** b" : "");
}

void lexer_advance(Lexer *lexer)
{
    if (lexer->error)
        return;
    const char *start = skip_blanks(lexer, lexer->token.end);
    g_string_truncate(lexer->buffer, 0);
    if (!*start)
        lexer->token = (Token){TOKEN_END, .start = start, .end = start};
    else if (starts_number(start))
        read_number(lexer, start);
    else if (*start == '"' || *start == '\'')
        read_text(lexer, start);
    else if (word_length(start) > 0)
        read_word(lexer, start);
    else
        read_symbol(lexer, start);
}

void lexer_start(Lexer *lexer, const char *text)
{
    if (!lexer->buffer)
        lexer->buffer = g_string_new(nullptr);
    lexer->token = (Token){TOKEN_END, .start = text, .end = text};
    lexer_advance(lexer);
}

void lexer_clear(Lexer *lexer)
{
    if (lexer->buffer)
        g_string_free(g_steal_pointer(&lexer->buffer), TRUE);
    g_clear_error(&lexer->error);
}
