#include "expr/tree.h"

Name name_make(Arena *arena, const char *text, size_t length)
{
    size_t words = length / sizeof(uint64_t) + 1;
    uint64_t *folded = arena_take(arena, words * sizeof *folded);
    char *letters = (char *)folded;
    for (size_t i = 0; i < length; i++)
        letters[i] = g_ascii_tolower(text[i]);
    /* The low bits pick a slot, and g_str_hash's cluster for names such as Slot1, Slot2... */
    uint32_t hash = (uint32_t)(g_str_hash(letters) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    return (Name){arena_copy_text(arena, text, length), folded, (uint32_t)words, hash};
}

Expr *node_new(Arena *arena, NodeKind kind, const Expr *const *operands, size_t count)
{
    Expr *node = arena_take(arena, sizeof *node + count * sizeof *operands);
    node->kind = kind;
    node->count = (uint32_t)count;
    node->height = node->cost = 1;
    for (size_t i = 0; i < count; i++) {
        node->operands[i] = operands[i];
        node->height = MAX(node->height, operands[i]->height + 1);
        node->cost += operands[i]->cost;
    }
    return node;
}

static Value copy_value(Arena *arena, Value value, uint32_t *cost)
{
    g_assert(value.type != VALUE_AD);
    if (value.type == VALUE_STRING) {
        *cost += value.length / EXPR_BYTES_PER_STEP;
        value.text = arena_copy_text(arena, value.text, value.length);
    } else if (value.type == VALUE_LIST) {
        *cost += value.length;
        Value *items = arena_take(arena, value.length * sizeof *items);
        for (size_t i = 0; i < value.length; i++)
            items[i] = copy_value(arena, value.items[i], cost);
        value.items = items;
    }
    return value;
}

Expr *node_constant(Arena *arena, Value value)
{
    Expr *node = node_new(arena, NODE_CONSTANT, nullptr, 0);
    node->constant = copy_value(arena, value, &node->cost);
    return node;
}

static void add_clauses(const Expr *expr, GPtrArray *clauses)
{
    if (expr->kind != NODE_LOGIC || expr->symbol != SYMBOL_AND)
        g_ptr_array_add(clauses, (Expr *)expr);
    else
        for (size_t i = 0; i < expr->count; i++)
            add_clauses(expr->operands[i], clauses);
}

GPtrArray *expr_clauses(const Expr *expr)
{
    GPtrArray *clauses = g_ptr_array_new();
    add_clauses(expr, clauses);
    return clauses;
}

static Attribute **slot_for(const Ad *ad, const Name *name)
{
    int64_t uncounted = 0;
    return ad_slot(ad, name, &uncounted);
}

static void make_slots(Ad *ad, Arena *arena, uint32_t count)
{
    ad->slots = arena_take(arena, count * sizeof *ad->slots);
    ad->mask = count - 1;
    for (Attribute *attribute = ad->first; attribute; attribute = attribute->next)
        *slot_for(ad, &attribute->name) = attribute;
}

void ad_init(Ad *ad, Arena *arena)
{
    make_slots(ad, arena, 4);
}

void ad_define(Ad *ad, Arena *arena, Name name, const Expr *expr)
{
    Attribute **slot = slot_for(ad, &name);
    if (*slot) {
        ad->cost -= (*slot)->expr->cost;
    } else {
        *slot = arena_take(arena, sizeof **slot);
        (*slot)->name = name;
        *(ad->last ? &ad->last->next : &ad->first) = *slot;
        ad->last = *slot;
        ad->count++;
        ad->cost += name.words;
    }
    (*slot)->expr = expr;
    ad->cost += expr->cost;
    if (g_ascii_strcasecmp(name.text, "Requirements") == 0)
        ad->requirements = expr;
    if (ad->count > ad->mask / 2)
        make_slots(ad, arena, (ad->mask + 1) * 2);
}

Ad *ad_new()
{
    Ad *ad = g_new0(Ad, 1);
    ad_init(ad, &ad->arena);
    return ad;
}

void ad_free(Ad *ad)
{
    if (ad)
        arena_clear(&ad->arena);
    g_free(ad);
}

void ad_set(Ad *ad, const char *name, Value value)
{
    Name key = name_make(&ad->arena, name, strlen(name));
    ad_define(ad, &ad->arena, key, node_constant(&ad->arena, value));
}

const Expr *ad_lookup(const Ad *ad, const char *name)
{
    Arena scratch = {};
    Name key = name_make(&scratch, name, strlen(name));
    const Attribute *attribute = *slot_for(ad, &key);
    arena_clear(&scratch);
    return attribute ? attribute->expr : nullptr;
}
