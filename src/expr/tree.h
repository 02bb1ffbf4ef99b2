/* tree.h - the compiled form of expressions and ads. Private to this folder.
 *
 * Everything lives in the arena of the outermost expression or ad. Each node knows its height and
 * its cost, so the evaluator checks its limits once for each attribute, not once for each node.
 */
#pragma once

#include "expr/arena.h"
#include "expr/expr.h"
#include "expr/symbol.h"

typedef struct Builtin Builtin;
typedef struct Pattern Pattern;

/* A name that is ready to be looked up. */
typedef struct {
    const char *text;       /* as written */
    const uint64_t *folded; /* in lower case, and padded with NULs to whole words */
    uint32_t words;
    uint32_t hash;
} Name;

/* What a bare name means when no ad defines it. */
typedef enum {
    MEANING_NONE,
    MEANING_MY,
    MEANING_TARGET,
    MEANING_PARENT,
    MEANING_ROOT,
    MEANING_TIME,
} Meaning;

typedef enum {
    NODE_CONSTANT,
    NODE_INPUT,       /* a formula's name */
    NODE_NAME,        /* name */
    NODE_MY_NAME,     /* MY.name */
    NODE_TARGET_NAME, /* TARGET.name */
    NODE_SELECT,      /* a.name */
    NODE_INDEX,       /* a[b] */
    NODE_UNARY,
    NODE_ARITHMETIC,
    NODE_COMPARISON,
    NODE_BITWISE,
    NODE_LOGIC,
    NODE_DEFAULT, /* a ?: b */
    NODE_CHOICE,  /* a ? b : c */
    NODE_CALL,
    NODE_LIST,
    NODE_AD,
} NodeKind;

struct Expr {
    uint8_t kind;    /* a NodeKind */
    uint8_t symbol;  /* the Symbol of an operator */
    uint8_t meaning; /* the Meaning of a bare name */
    uint32_t height; /* 1 for a leaf */
    uint32_t cost;   /* steps for this node and all below it */
    uint32_t count;  /* of operands */
    Arena *owned;    /* in the root that expr_parse returns */
    union {
        Value constant;
        size_t input;
        Name name;
        const Ad *ad;
        struct {
            const char *name;
            const Builtin *builtin; /* null if none has this name and takes so many arguments */
            const Pattern *pattern; /* if the builtin takes one, and it is constant */
        } call;
    };
    const Expr *operands[];
};

typedef struct Attribute {
    Name name;
    const Expr *expr;
    struct Attribute *next; /* in order of first definition */
} Attribute;

struct Ad {
    Attribute **slots; /* open addressing; at most half full */
    uint32_t mask;     /* slots - 1 */
    uint32_t count;
    const Expr *requirements; /* null if it has none */
    Attribute *first, *last;
    size_t cost; /* of all the attributes */
    Arena arena; /* empty in a nested ad */
};

Name name_make(Arena *arena, const char *text, size_t length);

/* A node whose cost and height are those of its operands, plus one. */
Expr *node_new(Arena *arena, NodeKind kind, const Expr *const *operands, size_t count);
/* A node that holds a deep copy of `value`. */
Expr *node_constant(Arena *arena, Value value);

void ad_init(Ad *ad, Arena *arena);
void ad_define(Ad *ad, Arena *arena, Name name, const Expr *expr);

static inline bool name_equal(const Name *a, const Name *b)
{
    if (a->hash != b->hash || a->words != b->words)
        return false;
    for (uint32_t i = 0; i < a->words; i++)
        if (a->folded[i] != b->folded[i])
            return false;
    return true;
}

/* The slot that holds `name`, or else the empty one that would. Each slot that is passed over
 * comes off `*steps`, so names made to collide cannot stretch an evaluation. */
static inline Attribute **ad_slot(const Ad *ad, const Name *name, int64_t *steps)
{
    uint32_t i = name->hash & ad->mask;
    for (; ad->slots[i] && !name_equal(&ad->slots[i]->name, name); i = (i + 1) & ad->mask)
        --*steps;
    return &ad->slots[i];
}
