#include "expr/printer.h"

#include "expr/evaluator.h"
#include "expr/lexer.h"

#include <math.h>

typedef struct {
    GString *out;
    bool for_builtin;
} Printer;

/* These continue the precedences in `symbols`. */
enum { BINDS_LOOSEST = 0, BINDS_AS_PREFIX = 20, BINDS_AS_DEFAULT, BINDS_TIGHTEST };

static void print_expr(const Printer *printer, const Expr *expr, int loosest);

static void put(const Printer *printer, const char *text)
{
    g_string_append(printer->out, text);
}

static void print_quoted(const Printer *printer, const char *text, char quote)
{
    static const char controls[] = "\a\b\f\n\r\t\v", letters[] = "abfnrtv";
    g_string_append_c(printer->out, quote);
    for (; *text; text++) {
        const char *control = strchr(controls, *text);
        if (control)
            g_string_append_printf(printer->out, "\\%c", letters[control - controls]);
        else if (g_ascii_iscntrl(*text))
            g_string_append_printf(printer->out, "\\%03o", *text);
        else if (*text == quote || *text == '\\')
            g_string_append_printf(printer->out, "\\%c", *text);
        else
            g_string_append_c(printer->out, *text);
    }
    g_string_append_c(printer->out, quote);
}

static void print_name(const Printer *printer, const char *before, const char *name)
{
    put(printer, before);
    if (lexer_is_plain_name(name))
        put(printer, name);
    else
        print_quoted(printer, name, '\'');
}

static void print_real(const Printer *printer, double real)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (!isfinite(real)) {
        put(printer, isnan(real) ? "real(\"NaN\")" : real > 0 ? "real(\"INF\")" : "real(\"-INF\")");
    } else if (printer->for_builtin && real != 0) {
        put(printer, g_ascii_formatd(text, sizeof text, "%.15E", real));
    } else {
        if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", real), nullptr) != real)
            g_ascii_dtostr(text, sizeof text, real);
        put(printer, text);
        put(printer, strpbrk(text, ".e") ? "" : ".0");
    }
}

static void print_ad(const Printer *printer, const Ad *ad)
{
    put(printer, printer->for_builtin ? "[ " : "[");
    for (const Attribute *attribute = ad->first; attribute; attribute = attribute->next) {
        print_name(printer, attribute == ad->first ? "" : "; ", attribute->name.text);
        put(printer, " = ");
        print_expr(printer, attribute->expr, BINDS_LOOSEST);
    }
    put(printer, printer->for_builtin ? " ]" : "]");
}

static void print_value(const Printer *printer, Value value)
{
    switch (value.type) {
    case VALUE_BOOLEAN:
        put(printer, value.integer ? "true" : "false");
        break;
    case VALUE_INTEGER:
        g_string_append_printf(printer->out, "%" G_GINT64_FORMAT, value.integer);
        break;
    case VALUE_REAL:
        print_real(printer, value.real);
        break;
    case VALUE_STRING:
        print_quoted(printer, value.text, '"');
        break;
    case VALUE_LIST:
        put(printer, printer->for_builtin ? "{ " : "{");
        for (size_t i = 0; i < value.length; i++) {
            put(printer, i == 0 ? "" : printer->for_builtin ? "," : ", ");
            print_value(printer, value.items[i]);
        }
        put(printer, printer->for_builtin ? " }" : "}");
        break;
    case VALUE_AD:
        print_ad(printer, value.scope->ad);
        break;
    default:
        put(printer, value_type_name(value.type));
    }
}

static void print_operands(const Printer *printer, const Expr *expr, const char *open,
                           const char *close)
{
    put(printer, open);
    for (size_t i = 0; i < expr->count; i++) {
        put(printer, i == 0 ? "" : ", ");
        print_expr(printer, expr->operands[i], BINDS_LOOSEST);
    }
    put(printer, close);
}

static int binding_of(const Expr *expr)
{
    switch (expr->kind) {
    case NODE_CHOICE:
        return BINDS_LOOSEST;
    case NODE_ARITHMETIC:
    case NODE_COMPARISON:
    case NODE_BITWISE:
    case NODE_LOGIC:
        return symbols[expr->symbol].precedence;
    case NODE_UNARY:
        return BINDS_AS_PREFIX;
    case NODE_DEFAULT:
        return BINDS_AS_DEFAULT;
    default:
        return BINDS_TIGHTEST;
    }
}

/* Brackets keep a number from running into the sign before it. */
static void print_signed(const Printer *printer, const Expr *expr, int loosest)
{
    const Expr *first = expr;
    while (first->kind == NODE_SELECT || first->kind == NODE_INDEX || first->kind == NODE_DEFAULT)
        first = first->operands[0];
    bool number = first->kind == NODE_CONSTANT &&
                  (first->constant.type == VALUE_INTEGER || first->constant.type == VALUE_REAL);
    print_expr(printer, expr, number ? BINDS_TIGHTEST + 1 : loosest);
}

static void print_operation(const Printer *printer, const Expr *expr)
{
    const Expr *const *operands = expr->operands;
    int binding = binding_of(expr);
    if (expr->kind == NODE_UNARY) {
        put(printer, symbols[expr->symbol].spelling);
        print_signed(printer, operands[0], binding);
    } else if (expr->kind == NODE_SELECT) {
        print_expr(printer, operands[0], binding + (operands[0]->kind == NODE_CONSTANT));
        print_name(printer, ".", expr->name.text);
    } else if (expr->kind == NODE_INDEX) {
        print_expr(printer, operands[0], binding);
        put(printer, "[");
        print_expr(printer, operands[1], BINDS_LOOSEST);
        put(printer, "]");
    } else if (expr->kind == NODE_CHOICE) {
        print_expr(printer, operands[0], binding + 1);
        put(printer, " ? ");
        print_expr(printer, operands[1], binding);
        put(printer, " : ");
        print_expr(printer, operands[2], binding);
    } else {
        bool groups_right = expr->kind == NODE_DEFAULT;
        print_expr(printer, operands[0], binding + groups_right);
        g_string_append_printf(printer->out, " %s ", symbols[expr->symbol].spelling);
        print_expr(printer, operands[1], binding + !groups_right);
    }
}

/* In brackets, if it binds more loosely than `loosest`. */
static void print_expr(const Printer *printer, const Expr *expr, int loosest)
{
    bool bracketed = binding_of(expr) < loosest;
    put(printer, bracketed ? "(" : "");
    switch (expr->kind) {
    case NODE_CONSTANT:
        print_value(printer, expr->constant);
        break;
    case NODE_NAME:
        print_name(printer, "", expr->name.text);
        break;
    case NODE_MY_NAME:
        print_name(printer, "MY.", expr->name.text);
        break;
    case NODE_TARGET_NAME:
        print_name(printer, "TARGET.", expr->name.text);
        break;
    case NODE_CALL:
        print_name(printer, "", expr->call.name);
        print_operands(printer, expr, "(", ")");
        break;
    case NODE_LIST:
        print_operands(printer, expr, "{", "}");
        break;
    case NODE_AD:
        print_ad(printer, expr->ad);
        break;
    default:
        print_operation(printer, expr);
    }
    put(printer, bracketed ? ")" : "");
}

const char *value_type_name(ValueType type)
{
    static const char *const names[] = {
        [VALUE_UNDEFINED] = "undefined", [VALUE_ERROR] = "error", [VALUE_BOOLEAN] = "boolean",
        [VALUE_INTEGER] = "integer",     [VALUE_REAL] = "real",   [VALUE_STRING] = "string",
        [VALUE_LIST] = "list",           [VALUE_AD] = "classad",
    };
    return names[type];
}

static char *print_to_text(Value value, bool for_builtin)
{
    Printer printer = {g_string_new(nullptr), for_builtin};
    print_value(&printer, value);
    return g_string_free(printer.out, FALSE);
}

char *value_to_text(Value value)
{
    return print_to_text(value, false);
}

char *print_for_builtin(Value value)
{
    return print_to_text(value, true);
}

char *ad_to_text(const Ad *ad)
{
    return value_to_text((Value){.type = VALUE_AD, .scope = &(Scope){.ad = ad}});
}

char *expr_to_text(const Expr *expr)
{
    Printer printer = {g_string_new(nullptr), false};
    print_expr(&printer, expr, BINDS_LOOSEST);
    return g_string_free(printer.out, FALSE);
}
