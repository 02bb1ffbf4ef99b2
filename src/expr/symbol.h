/* symbol.h - operators and punctuation: one table for the lexer, the parser and the printer. */
#pragma once

typedef enum {
    SYMBOL_OR,
    SYMBOL_AND,
    SYMBOL_BIT_OR,
    SYMBOL_BIT_XOR,
    SYMBOL_BIT_AND,
    SYMBOL_EQUAL,
    SYMBOL_UNEQUAL,
    SYMBOL_IS,
    SYMBOL_ISNT,
    SYMBOL_LESS,
    SYMBOL_AT_MOST,
    SYMBOL_GREATER,
    SYMBOL_AT_LEAST,
    SYMBOL_SHIFT_LEFT,
    SYMBOL_SHIFT_RIGHT,
    SYMBOL_SHIFT_RIGHT_ZEROS,
    SYMBOL_PLUS,
    SYMBOL_MINUS,
    SYMBOL_TIMES,
    SYMBOL_DIVIDE,
    SYMBOL_REMAINDER,
    SYMBOL_FLOOR_DIVIDE,
    SYMBOL_POWER,
    SYMBOL_NOT,
    SYMBOL_BIT_NOT,
    SYMBOL_DEFAULT,
    SYMBOL_QUESTION,
    SYMBOL_COLON,
    SYMBOL_DOT,
    SYMBOL_COMMA,
    SYMBOL_SEMICOLON,
    SYMBOL_ASSIGN,
    SYMBOL_OPEN_PAREN,
    SYMBOL_CLOSE_PAREN,
    SYMBOL_OPEN_BRACKET,
    SYMBOL_CLOSE_BRACKET,
    SYMBOL_OPEN_BRACE,
    SYMBOL_CLOSE_BRACE,
    SYMBOL_COUNT,
} Symbol;

/* The language as HTCondor has it, or as formula.h describes it. */
typedef enum { DIALECT_CLASSAD = 1, DIALECT_FORMULA = 2, DIALECT_BOTH = 3 } Dialect;

typedef struct {
    const char *spelling;
    int precedence; /* from 1, the loosest, for a binary operator that groups to the left; else 0 */
    int node;       /* the NodeKind that such an operator makes */
    Dialect dialects;
} SymbolInfo;

extern const SymbolInfo symbols[SYMBOL_COUNT];
