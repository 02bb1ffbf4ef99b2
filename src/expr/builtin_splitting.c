/* Builtins that cut a string into items. */
#include "expr/builtin.h"

#include "expr/operators.h"

/* A cursor over the items of a string list: they are trimmed, and empty ones are passed over. */
typedef struct {
    const char *item;
    size_t length;
    const char *rest;
    uint64_t separators[4]; /* a bit for each byte */
} Items;

/* Over argument `index`, which may be undefined. The one at `separators_index` is optional. */
static Items items_of(const Call *call, size_t index, size_t separators_index, const char *usual)
{
    Items items = {.rest = call->args[index].type == VALUE_STRING ? call->args[index].text : ""};
    bool given =
        separators_index < call->count && call->args[separators_index].type == VALUE_STRING;
    const char *separators = given ? call->args[separators_index].text : usual;
    for (const unsigned char *byte = (const unsigned char *)separators; *byte; byte++)
        items.separators[*byte / 64] |= UINT64_C(1) << *byte % 64;
    return items;
}

static Items string_list(const Call *call, size_t index, size_t separators_index)
{
    return items_of(call, index, separators_index, ", ");
}

static bool is_separator(const Items *items, unsigned char byte)
{
    return items->separators[byte / 64] >> byte % 64 & 1;
}

/* Takes the text up to the next separator, as it is. */
static void take_field(Items *items)
{
    items->item = items->rest;
    while (*items->rest && !is_separator(items, *items->rest))
        items->rest++;
    items->length = (size_t)(items->rest - items->item);
}

static bool next_item(Items *items)
{
    while (is_separator(items, *items->rest) || g_ascii_isspace(*items->rest))
        items->rest++;
    take_field(items);
    while (items->length > 0 && g_ascii_isspace(items->item[items->length - 1]))
        items->length--;
    return items->length > 0;
}

static size_t count_items(Items items)
{
    size_t count = 0;
    while (next_item(&items))
        count++;
    return count;
}

/* Pays for its scan, as it is called once for each item of another list. */
static bool holds(const Call *call, Items items, const char *text, size_t length, bool any_case)
{
    const char *start = items.rest;
    bool found = false;
    while (!found && call->evaluator->steps >= 0 && next_item(&items))
        found = items.length == length &&
                (any_case ? g_ascii_strncasecmp : strncmp)(items.item, text, length) == 0;
    evaluator_spend(call->evaluator, (size_t)(items.rest - start) / EXPR_BYTES_PER_STEP);
    return found;
}

/* For builtins that take undefined as empty: whether they can go on, or else their `*result`. */
static bool strings_or_empty(const Call *call, Value *result)
{
    *result = value_error();
    for (size_t i = 0; i < call->count; i++)
        if (call->args[i].type != VALUE_STRING && call->args[i].type != VALUE_UNDEFINED)
            return false;
    *result = value_undefined();
    return call->args[0].type == VALUE_STRING || call->args[1].type == VALUE_STRING;
}

Value builtin_string_list_member(const Call *call)
{
    Value result, wanted = call->args[0];
    if (!strings_or_empty(call, &result))
        return result;
    return value_boolean(
        wanted.type == VALUE_STRING &&
        holds(call, string_list(call, 1, 2), wanted.text, wanted.length, call->variant));
}

/* Whether some item of the first list is in the second, or, if not `present`, is
 * missing from it. */
static bool some_item(const Call *call, bool present)
{
    Items first = string_list(call, 0, 2), second = string_list(call, 1, 2);
    while (next_item(&first))
        if (holds(call, second, first.item, first.length, call->variant) == present)
            return true;
    return false;
}

Value builtin_string_lists_intersect(const Call *call)
{
    return value_boolean(some_item(call, true));
}

Value builtin_string_list_subset(const Call *call)
{
    Value result;
    return strings_or_empty(call, &result) ? value_boolean(!some_item(call, false)) : result;
}

Value builtin_string_list_size(const Call *call)
{
    return value_integer((int64_t)count_items(string_list(call, 0, 1)));
}

static Value item_as_number(Evaluator *evaluator, const Items *items)
{
    Value item = evaluator_copy_text(evaluator, items->item, items->length);
    if (item.type != VALUE_STRING)
        return item;
    char *end;
    Value real = value_real(g_ascii_strtod(item.text, &end));
    if (end == item.text)
        return value_error();
    return item.text[strspn(item.text, "+-0123456789")] ? real : operate_narrow(real);
}

Value builtin_string_list_summary(const Call *call)
{
    Items items = string_list(call, 0, 1);
    size_t count = count_items(items);
    Value *numbers = evaluator_take(call->evaluator, count * sizeof *numbers);
    if (!numbers)
        return value_error();
    bool whole = count > 0;
    for (size_t i = 0; next_item(&items); i++) {
        numbers[i] = item_as_number(call->evaluator, &items);
        whole &= numbers[i].type == VALUE_INTEGER;
    }
    Value result = builtin_summarize(call->variant, numbers, count);
    if (!value_is_number(result))
        return result;
    return whole ? operate_narrow(value_real(trunc(value_number(result))))
                 : value_real(value_number(result));
}

/* Unlike a string list, this trims nothing, and a separator that is repeated, other than white
 * space, encloses an empty item. Fills `parts` if it is given, and returns their number. */
static size_t split_into(const Call *call, Value *parts)
{
    Items items = items_of(call, 0, 1, ", \t\r\n");
    size_t count = 0;
    for (char previous = '\0'; *items.rest; items.rest += *items.rest != '\0') {
        take_field(&items);
        if (items.length > 0 || *items.rest == previous) {
            if (parts)
                parts[count] = evaluator_copy_text(call->evaluator, items.item, items.length);
            count++;
        }
        if (!g_ascii_isspace(*items.rest))
            previous = *items.rest;
    }
    return count;
}

Value builtin_split(const Call *call)
{
    Value *parts = evaluator_take(call->evaluator, split_into(call, nullptr) * sizeof *parts);
    return parts ? value_list(parts, split_into(call, parts)) : value_error();
}

/* The variant is the part that gets the whole name if it has no @. */
Value builtin_split_name(const Call *call)
{
    Value name = call->args[0];
    Value *parts = evaluator_take(call->evaluator, 2 * sizeof *parts);
    if (!parts)
        return value_error();
    const char *at = strchr(name.text, '@');
    if (at) {
        parts[0] = evaluator_copy_text(call->evaluator, name.text, (size_t)(at - name.text));
        parts[1] = value_string(at + 1);
    } else {
        parts[call->variant] = name;
        parts[!call->variant] = value_string("");
    }
    return value_list(parts, 2);
}
