#include "expr/parser.h"

#include "base/text.h"
#include "expr/builtin.h"
#include "expr/pattern.h"

/* A short pattern can compile to 64 KiB. Past this much, they are compiled when they are used. */
enum { MOST_BYTES_WITH_PATTERNS = 4 * 1024 * 1024 };

static Expr *parse_expression(Parser *parser);
static Expr *parse_unary(Parser *parser);

static bool is_formula(const Parser *parser)
{
    return parser->lexer.dialect == DIALECT_FORMULA;
}

static bool at_symbol(const Parser *parser, Symbol symbol)
{
    return parser->lexer.token.kind == TOKEN_SYMBOL && parser->lexer.token.symbol == symbol;
}

static bool take(Parser *parser, Symbol symbol)
{
    bool found = at_symbol(parser, symbol);
    if (found)
        lexer_advance(&parser->lexer);
    return found;
}

static void fail_expecting(Parser *parser, const char *wanted)
{
    enum { MOST_QUOTED = 40 };
    Lexer *lexer = &parser->lexer;
    const Token *token = &lexer->token;
    if (token->kind == TOKEN_END)
        lexer_fail(lexer, token->start, "expected %s, but the text ends", wanted);
    else
        lexer_fail(lexer, token->start, "expected %s, but found '%.*s'%s", wanted,
                   (int)MIN(token->end - token->start, MOST_QUOTED), token->start,
                   at_symbol(parser, SYMBOL_ASSIGN) ? ": compare with ==" : "");
}

static void expect(Parser *parser, Symbol symbol)
{
    if (take(parser, symbol))
        return;
    g_autofree char *quoted = g_strdup_printf("'%s'", symbols[symbol].spelling);
    fail_expecting(parser, quoted);
}

static void expect_end(Parser *parser, const char *wanted)
{
    if (parser->lexer.token.kind != TOKEN_END)
        fail_expecting(parser, wanted);
}

static Name expect_name(Parser *parser)
{
    if (parser->lexer.token.kind != TOKEN_NAME) {
        fail_expecting(parser, "a name");
        return name_make(parser->arena, "", 0);
    }
    Value word = parser->lexer.token.value;
    Name name = name_make(parser->arena, word.text, word.length);
    lexer_advance(&parser->lexer);
    return name;
}

static Expr *check_height(Parser *parser, Expr *node)
{
    if (node->height > EXPR_MAX_HEIGHT)
        lexer_fail(&parser->lexer, parser->lexer.token.start,
                   "more than %d operators in a chain: use a list and member()", EXPR_MAX_HEIGHT);
    return node;
}

static Expr *make(Parser *parser, NodeKind kind, const Expr *const *operands, size_t count)
{
    return check_height(parser, node_new(parser->arena, kind, operands, count));
}

static Expr *make_binary(Parser *parser, NodeKind kind, Symbol symbol, Expr *left, Expr *right)
{
    Expr *node = make(parser, kind, (const Expr *[]){left, right}, 2);
    node->symbol = symbol;
    return node;
}

static Expr *with_name(Expr *node, Name name)
{
    node->name = name;
    node->cost += name.words / 2;
    return node;
}

/* Every cycle of the recursion passes through here. */
static Expr *nested(Parser *parser, Expr *(*parse)(Parser *))
{
    if (parser->nesting >= EXPR_MAX_NESTING)
        lexer_fail(&parser->lexer, parser->lexer.token.start, "nested more than %d deep",
                   EXPR_MAX_NESTING);
    parser->nesting++;
    Expr *node = parse(parser);
    parser->nesting--;
    return node;
}

/* The items between brackets, the first of which has been read, as the operands of a node. */
static Expr *parse_items(Parser *parser, NodeKind kind, Symbol close)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    if (!at_symbol(parser, close)) {
        do
            g_ptr_array_add(items, nested(parser, parse_expression));
        while (take(parser, SYMBOL_COMMA));
    }
    expect(parser, close);
    return make(parser, kind, (const Expr *const *)items->pdata, items->len);
}

/* A list of constants is a constant, so that evaluating it builds nothing. */
static Expr *fold_list(Parser *parser, Expr *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->operands[i]->kind != NODE_CONSTANT)
            return list;
    Value *items = arena_take(parser->arena, list->count * sizeof *items);
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->operands[i]->constant;
    list->kind = NODE_CONSTANT;
    list->constant = value_list(items, list->count);
    list->count = 0;
    return list;
}

static void parse_definition(Parser *parser, Ad *ad)
{
    const char *start = parser->lexer.token.start;
    Name name = expect_name(parser);
    expect(parser, SYMBOL_ASSIGN);
    ad_define(ad, parser->arena, name, nested(parser, parse_expression));
    if (ad->count > EXPR_MAX_ATTRIBUTES)
        lexer_fail(&parser->lexer, start, "more than %d attributes", EXPR_MAX_ATTRIBUTES);
}

static void parse_attributes(Parser *parser, Ad *ad)
{
    expect(parser, SYMBOL_OPEN_BRACKET);
    do {
        if (!at_symbol(parser, SYMBOL_CLOSE_BRACKET) && !at_symbol(parser, SYMBOL_SEMICOLON))
            parse_definition(parser, ad);
    } while (take(parser, SYMBOL_SEMICOLON));
    if (!take(parser, SYMBOL_CLOSE_BRACKET))
        fail_expecting(parser, "';' or ']'");
}

static Expr *parse_nested_ad(Parser *parser)
{
    Ad *ad = arena_take(parser->arena, sizeof *ad);
    ad_init(ad, parser->arena);
    parse_attributes(parser, ad);
    Expr *node = make(parser, NODE_AD, nullptr, 0);
    node->ad = ad;
    node->cost += (uint32_t)ad->cost;
    for (const Attribute *attribute = ad->first; attribute; attribute = attribute->next)
        node->height = MAX(node->height, attribute->expr->height + 1);
    return check_height(parser, node);
}

static void fail_misspelt(Parser *parser, const char *where, const char *kind, const char *word,
                          const char *const *known)
{
    g_autoptr(GError) error = nullptr;
    fail_unknown(&error, kind, word, known);
    lexer_fail(&parser->lexer, where, "%s", error->message);
}

static void fail_call(Parser *parser, const char *where, const char *name, const Builtin *builtin)
{
    if (!builtin) {
        g_autofree const char **known = builtin_names(parser->lexer.dialect);
        fail_misspelt(parser, where, "function", name, known);
    } else if (builtin->least == builtin->most || builtin->most == BUILTIN_ANY_COUNT) {
        lexer_fail(&parser->lexer, where, "%s takes %s%u argument%s", builtin->name,
                   builtin->least == builtin->most ? "" : "at least ", builtin->least,
                   builtin->least == 1 ? "" : "s");
    } else {
        lexer_fail(&parser->lexer, where, "%s takes %u or %u arguments", builtin->name,
                   builtin->least, builtin->most);
    }
}

static const Pattern *compile_constant_pattern(Parser *parser, const Expr *call)
{
    const Expr *pattern = call->operands[0],
               *options = call->count > 2 ? call->operands[2] : nullptr;
    if (pattern->kind != NODE_CONSTANT || pattern->constant.type != VALUE_STRING ||
        (options && (options->kind != NODE_CONSTANT || options->constant.type != VALUE_STRING)) ||
        parser->arena->used > MOST_BYTES_WITH_PATTERNS)
        return nullptr;
    return pattern_compile(parser->arena, pattern->constant.text,
                           options ? options->constant.text : "");
}

static Expr *parse_call(Parser *parser, const char *start, const char *name)
{
    Expr *node = parse_items(parser, NODE_CALL, SYMBOL_CLOSE_PAREN);
    const Builtin *builtin = builtin_find(name, parser->lexer.dialect);
    node->call.name = name;
    node->cost += (uint32_t)strlen(name) / EXPR_BYTES_PER_STEP;
    if (builtin && node->count >= builtin->least && node->count <= builtin->most) {
        node->call.builtin = builtin;
        if (builtin->run == builtin_regexp)
            node->call.pattern = compile_constant_pattern(parser, node);
    } else if (is_formula(parser)) {
        fail_call(parser, start, name, builtin);
    }
    return node;
}

static Expr *bind_input(Parser *parser, const char *start, const char *name)
{
    Expr *node = make(parser, NODE_INPUT, nullptr, 0);
    const char *const *inputs = parser->inputs;
    while (inputs[node->input] && g_ascii_strcasecmp(inputs[node->input], name) != 0)
        node->input++;
    if (inputs[node->input])
        parser->inputs_read[node->input] = true;
    else
        fail_misspelt(parser, start, "name", name, inputs);
    return node;
}

static Meaning meaning_of(const char *name)
{
    static const struct {
        const char *name;
        Meaning meaning;
    } meanings[] = {
        {"MY", MEANING_MY},
        {"self", MEANING_MY},
        {"TARGET", MEANING_TARGET},
        {"parent", MEANING_PARENT},
        {"root", MEANING_ROOT},
        {"toplevel", MEANING_ROOT},
        {"CurrentTime", MEANING_TIME},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++)
        if (g_ascii_strcasecmp(name, meanings[i].name) == 0)
            return meanings[i].meaning;
    return MEANING_NONE;
}

static Expr *parse_name(Parser *parser)
{
    const char *start = parser->lexer.token.start;
    Name name = expect_name(parser);
    if (take(parser, SYMBOL_OPEN_PAREN))
        return parse_call(parser, start, name.text);
    if (is_formula(parser))
        return bind_input(parser, start, name.text);

    Meaning meaning = meaning_of(name.text);
    if ((meaning == MEANING_MY || meaning == MEANING_TARGET) && take(parser, SYMBOL_DOT)) {
        NodeKind kind = meaning == MEANING_MY ? NODE_MY_NAME : NODE_TARGET_NAME;
        name = expect_name(parser);
        return with_name(make(parser, kind, nullptr, 0), name);
    }
    Expr *node = with_name(make(parser, NODE_NAME, nullptr, 0), name);
    node->meaning = meaning;
    return node;
}

static Expr *parse_primary(Parser *parser)
{
    const Token *token = &parser->lexer.token;
    lexer_join_sign(&parser->lexer);
    if (token->kind == TOKEN_NAME)
        return parse_name(parser);
    if (token->kind == TOKEN_LITERAL) {
        Expr *node = node_constant(parser->arena, token->value);
        lexer_advance(&parser->lexer);
        return node;
    }
    if (take(parser, SYMBOL_OPEN_PAREN)) {
        Expr *node = nested(parser, parse_expression);
        expect(parser, SYMBOL_CLOSE_PAREN);
        return node;
    }
    if (take(parser, SYMBOL_OPEN_BRACE))
        return fold_list(parser, parse_items(parser, NODE_LIST, SYMBOL_CLOSE_BRACE));
    if (at_symbol(parser, SYMBOL_OPEN_BRACKET) && !is_formula(parser))
        return parse_nested_ad(parser);
    fail_expecting(parser, "a value");
    return node_constant(parser->arena, value_error());
}

static Expr *parse_postfix(Parser *parser)
{
    Expr *node = parse_primary(parser);
    for (;;) {
        if (take(parser, SYMBOL_DOT)) {
            Name name = expect_name(parser);
            node = with_name(make(parser, NODE_SELECT, (const Expr *[]){node}, 1), name);
        } else if (take(parser, SYMBOL_OPEN_BRACKET)) {
            Expr *index = nested(parser, parse_expression);
            expect(parser, SYMBOL_CLOSE_BRACKET);
            node = make_binary(parser, NODE_INDEX, SYMBOL_OPEN_BRACKET, node, index);
        } else if (take(parser, SYMBOL_DEFAULT)) {
            Expr *fallback = nested(parser, parse_postfix);
            node = make_binary(parser, NODE_DEFAULT, SYMBOL_DEFAULT, node, fallback);
        } else {
            return node;
        }
    }
}

static Expr *parse_unary(Parser *parser)
{
    /* In a formula -2**2 is -4, so there the sign is an operator. */
    if (!is_formula(parser))
        lexer_join_sign(&parser->lexer);
    Symbol symbol = parser->lexer.token.symbol;
    if (take(parser, SYMBOL_MINUS) || take(parser, SYMBOL_PLUS) || take(parser, SYMBOL_NOT) ||
        take(parser, SYMBOL_BIT_NOT)) {
        Expr *node = make(parser, NODE_UNARY, (const Expr *[]){nested(parser, parse_unary)}, 1);
        node->symbol = symbol;
        return node;
    }
    Expr *base = parse_postfix(parser);
    if (!take(parser, SYMBOL_POWER))
        return base;
    return make_binary(parser, NODE_ARITHMETIC, SYMBOL_POWER, base, nested(parser, parse_unary));
}

static Expr *parse_binary(Parser *parser, int loosest)
{
    const Token *token = &parser->lexer.token;
    Expr *node = parse_unary(parser);
    bool compared = false;
    while (token->kind == TOKEN_SYMBOL && symbols[token->symbol].precedence >= loosest) {
        Symbol symbol = token->symbol;
        const SymbolInfo *info = &symbols[symbol];
        /* PBS reads a < b < c as two tests, and HTCondor as (a < b) < c. */
        if (compared && info->node == NODE_COMPARISON && is_formula(parser))
            lexer_fail(&parser->lexer, token->start, "comparisons do not chain: join them with &&");
        compared = info->node == NODE_COMPARISON;
        lexer_advance(&parser->lexer);
        Expr *right = parse_binary(parser, info->precedence + 1);
        node = make_binary(parser, info->node, symbol, node, right);
    }
    return node;
}

static Expr *parse_expression(Parser *parser)
{
    Expr *first = parse_binary(parser, 1);
    if (!take(parser, SYMBOL_QUESTION))
        return first;
    if (take(parser, SYMBOL_COLON))
        return make_binary(parser, NODE_DEFAULT, SYMBOL_DEFAULT, first,
                           nested(parser, parse_expression));
    const Expr *if_true = nested(parser, parse_expression);
    expect(parser, SYMBOL_COLON);
    const Expr *if_false = nested(parser, parse_expression);
    return make(parser, NODE_CHOICE, (const Expr *[]){first, if_true, if_false}, 3);
}

Expr *parser_read_expression(Parser *parser)
{
    Expr *node = parse_expression(parser);
    expect_end(parser, "an operator");
    return node;
}

void parser_read_ad(Parser *parser, Ad *ad)
{
    parse_attributes(parser, ad);
    expect_end(parser, "nothing after the ad");
}

void parser_read_definition(Parser *parser, Ad *ad)
{
    parse_definition(parser, ad);
    expect_end(parser, "an operator");
}
