#include "formats/condor/macros.h"

#include "base/units.h"
#include "expr/expr.h"

#include <inttypes.h>
#include <math.h>

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_."

/* ---- The table ---- */

static guint hash_any_case(const void *name)
{
    guint hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (guchar)g_ascii_tolower(*at);
    return hash;
}

static gboolean equal_any_case(const void *one, const void *other)
{
    return g_ascii_strcasecmp(one, other) == 0;
}

static void macro_free(void *data)
{
    Macro *macro = data;
    g_free(macro->name);
    g_free(macro->value);
    g_free(macro->place);
    g_free(macro);
}

Macros macros_make()
{
    Macros macros = {.all = g_ptr_array_new_with_free_func(macro_free),
                     .by_name = g_hash_table_new(hash_any_case, equal_any_case)};
    static const char *const given[][2] = {{"Cluster", CLUSTER_MARK}, {"ClusterId", CLUSTER_MARK},
                                           {"Process", PROCESS_MARK}, {"ProcId", PROCESS_MARK},
                                           {"DOLLAR", "$"},           {"OPSYS", "LINUX"}};
    for (size_t i = 0; i < G_N_ELEMENTS(given); i++)
        macros_provide(&macros, given[i][0], given[i][1], "");
    return macros;
}

void macros_clear(Macros *macros)
{
    g_hash_table_unref(macros->by_name);
    g_ptr_array_unref(macros->all);
}

Macro *macros_find(const Macros *macros, const char *name)
{
    Macro *macro = g_hash_table_lookup(macros->by_name, name);
    return macro && macro->value ? macro : nullptr;
}

static Macro *assign(Macros *macros, const char *name, const char *value, const char *place)
{
    Macro *macro = g_hash_table_lookup(macros->by_name, name);
    if (!macro) {
        macro = g_new0(Macro, 1);
        macro->name = g_strdup(name);
        g_hash_table_insert(macros->by_name, macro->name, macro);
        g_ptr_array_add(macros->all, macro);
    }
    g_free(macro->value);
    g_free(macro->place);
    macro->value = g_strdup(value);
    macro->place = g_strdup(place);
    return macro;
}

void macros_provide(Macros *macros, const char *name, const char *value, const char *place)
{
    assign(macros, name, value, place)->is_used = true;
}

static bool spend(Macros *macros, size_t bytes, GError **error)
{
    enum { OVERHEAD = 16 }; /* so that many empty values count too */
    macros->work += bytes + OVERHEAD;
    macros->all_work += bytes + OVERHEAD;
    return (macros->work <= MACRO_WORK_MAX && macros->all_work <= MACRO_ALL_WORK_MAX) ||
           fail(error, ROTA_ERROR_REFUSED,
                "the macros expand too far: the most is %s for a value, and %s for all jobs",
                size_text(MACRO_WORK_MAX).text, size_text(MACRO_ALL_WORK_MAX).text);
}

bool macros_define(Macros *macros, const char *name, const char *value, const char *place,
                   GError **error)
{
    g_autofree char *key = *name == '+' ? g_strconcat("MY.", name + 1, nullptr) : g_strdup(name);
    if (!*key || key[strspn(key, NAME_CHARACTERS)])
        return fail(error, ROTA_ERROR_INVALID, "'%.60s' is not a name: use letters, digits and _",
                    name);
    if (macros->all->len >= MACRO_COUNT_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "the most is %d names", MACRO_COUNT_MAX);
    const Macro *before = macros_find(macros, key);
    g_autofree char *reference = g_strdup_printf("$(%s)", key);
    g_autoptr(GString) text = g_string_new(nullptr);
    macros->work = 0;
    for (const char *at; (at = strcasestr(value, reference)); value = at + strlen(reference)) {
        if (!spend(macros, before ? strlen(before->value) : 0, error))
            return false;
        g_string_append(g_string_append_len(text, value, at - value), before ? before->value : "");
    }
    assign(macros, key, g_string_append(text, value)->str, place);
    return true;
}

/* ---- Marks ---- */

char *marks_replace(const char *text, int64_t cluster, int64_t process)
{
    GString *result = g_string_new(nullptr);
    for (const char *mark; (mark = strpbrk(text, CLUSTER_MARK PROCESS_MARK)); text = mark + 1)
        g_string_append_printf(g_string_append_len(result, text, mark - text), "%" PRId64,
                               *mark == *CLUSTER_MARK ? cluster : process);
    return g_string_free(g_string_append(result, text), FALSE);
}

char *macros_settle(const Macros *macros, const char *text, GError **error)
{
    if (!strstr(text, CLUSTER_MARK))
        return marks_replace(text, 0, macros->process);
    set_error(error, ROTA_ERROR_REFUSED,
              "$(Cluster) cannot be used here: it is not known until the jobs are submitted");
    return nullptr;
}

bool macros_number(const Macros *macros, const char *text, double *number, GError **error)
{
    g_autofree char *settled = macros_settle(macros, text, error);
    if (!settled)
        return false;
    g_autoptr(Expr) expr = expr_parse(settled, nullptr, nullptr);
    g_autoptr(Evaluator) evaluator = evaluator_new();
    Value value = expr ? expr_evaluate(evaluator, expr, nullptr, nullptr) : value_error();
    *number = value_is_number(value) ? value_number(value) : NAN;
    return fabs(*number) < 1e18 ||
           fail(error, ROTA_ERROR_INVALID, "'%.60s' is not a number", settled);
}

/* ---- Expansion ---- */

/* $NAME(a,b), with what is in its brackets expanded. */
typedef struct {
    Macros *macros;
    const char *name;
    char **arguments;
    guint count;
    int depth;
    GString *out;
} Use;

static bool expand_into(Macros *macros, GString *out, const char *text, int depth, GError **error);

/* The value of the macro that an argument names, or else the argument itself. */
static char *operand(const Use *use, guint index, GError **error)
{
    const char *text = index < use->count ? use->arguments[index] : "";
    Macro *macro = macros_find(use->macros, text);
    if (!macro)
        return g_strdup(text);
    macro->is_used = true;
    g_autoptr(GString) value = g_string_new(nullptr);
    return expand_into(use->macros, value, macro->value, use->depth + 1, error)
               ? g_string_free(g_steal_pointer(&value), FALSE)
               : nullptr;
}

static bool number_at(const Use *use, guint index, double *number, GError **error)
{
    g_autofree char *text = operand(use, index, error);
    return text && macros_number(use->macros, text, number, error);
}

static bool use_number(const Use *use, GError **error)
{
    bool is_real = g_str_equal(use->name, "REAL");
    const char *format = use->count > 1 ? use->arguments[1] : is_real ? "%.16g" : "%d";
    g_auto(GStrv) parts = g_regex_split_simple(
        "^([^%]*)%(0?)(\\d{0,2})\\.?(\\d{0,2})l*([dixfgG])([^%]*)$", format, G_REGEX_RAW, 0);
    double number;
    if (g_strv_length(parts) < 7)
        return fail(error, ROTA_ERROR_INVALID, "write the format like %%03d or %%.2f");
    if (!number_at(use, 0, &number, error))
        return false;
    int digits = *parts[4] ? (int)g_ascii_strtoll(parts[4], nullptr, 10) : -1;
    number = is_real ? number : trunc(number);
    g_autofree char *text =
        *parts[5] == 'f'          ? g_strdup_printf("%.*f", digits, fabs(number))
        : *parts[5] == 'x'        ? g_strdup_printf("%.*llx", digits, llabs((long long)number))
        : strchr("di", *parts[5]) ? g_strdup_printf("%.*lld", digits, llabs((long long)number))
                                  : g_strdup_printf("%.*g", digits, fabs(number));
    const char *sign = number < 0 ? "-" : "";
    int64_t lack = g_ascii_strtoll(parts[3], nullptr, 10) - (int64_t)(strlen(text) + strlen(sign));
    g_autofree char *padding = g_strnfill((size_t)MAX(lack, 0), *parts[2] ? '0' : ' ');
    g_string_append_printf(use->out, "%s%s%s%s%s", parts[1], *parts[2] ? sign : padding,
                           *parts[2] ? padding : sign, text, parts[6]);
    return true;
}

static bool use_choice(const Use *use, GError **error)
{
    guint first = g_str_equal(use->name, "CHOICE");
    g_autofree char *list = use->count == first + 1 ? operand(use, first, error) : nullptr;
    if (use->count == first + 1 && !list)
        return false;
    g_auto(GStrv) items =
        list ? g_strsplit(list, ",", -1) : g_strdupv(use->arguments + MIN(first, use->count));
    double index = floor(g_random_double() * g_strv_length(items));
    if (first && !number_at(use, 0, &index, error))
        return false;
    if (index < 0 || index >= g_strv_length(items))
        return fail(error, ROTA_ERROR_INVALID, "$%s has no item %g", use->name, index);
    g_string_append(use->out, g_strstrip(items[(guint)index]));
    return true;
}

static bool use_random(const Use *use, GError **error)
{
    double least, most, step = 1;
    if (!number_at(use, 0, &least, error) || !number_at(use, 1, &most, error) ||
        (use->count > 2 && !number_at(use, 2, &step, error)))
        return false;
    if (most < least || step < 1)
        return fail(error, ROTA_ERROR_INVALID, "write it like $RANDOM_INTEGER(1,100)");
    g_string_append_printf(use->out, "%.0f",
                           least +
                               step * floor(g_random_double() * floor((most - least) / step + 1)));
    return true;
}

static bool use_substring(const Use *use, GError **error)
{
    g_autofree char *marked = operand(use, 0, error);
    g_autofree char *text = marked ? macros_settle(use->macros, marked, error) : nullptr;
    double size = text ? (double)strlen(text) : 0, start, length = size;
    if (!text || !number_at(use, 1, &start, error) ||
        (use->count > 2 && !number_at(use, 2, &length, error)))
        return false;
    start = CLAMP(start < 0 ? size + start : start, 0, size);
    double end = CLAMP(length < 0 ? size + length : start + length, start, size);
    g_string_append_len(use->out, text + (size_t)start, (gssize)(end - start));
    return true;
}

static bool use_variable(const Use *use, GError **)
{
    g_autofree char *whole = g_strjoinv(",", use->arguments);
    char *colon = strchr(whole, ':');
    if (colon)
        *colon++ = '\0';
    g_string_append(use->out, g_getenv(whole) ? g_getenv(whole) : colon ? colon : "UNDEFINED");
    return true;
}

/* The part of a path that `letters` ask for: its folders (p), the last of them (d), its name (n)
 * and its extension (x). With b, a folder has no slash and an extension no dot. */
static void append_path_parts(GString *out, const char *path, const char *letters)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *dot = strrchr(name, '.') ? strrchr(name, '.') : name + strlen(name);
    const char *folder = strchr(letters, 'p') ? path : name;
    for (const char *letter = letters; (letter = strchr(letter, 'd')) && folder > path; letter++)
        for (folder--; folder > path && folder[-1] != '/';)
            folder--;
    bool has_name = strchr(letters, 'n'), has_end = strchr(letters, 'x');
    bool is_bare = strchr(letters, 'b');
    g_string_append_len(out, folder,
                        name - folder - (is_bare && name > folder && !has_name && !has_end));
    if (has_name)
        g_string_append_len(out, name, dot - name);
    if (has_end)
        g_string_append(out, dot + (is_bare && *dot && !has_name));
}

static bool use_path(const Use *use, GError **error)
{
    const char *letters = *use->name == 'F' ? use->name + 1 : *use->name == 'D' ? "p" : "nx";
    bool is_set = use->count > 0 && macros_find(use->macros, use->arguments[0]);
    g_autofree char *text = is_set ? operand(use, 0, error) : g_strdup("");
    if (!text)
        return false;
    size_t length = strlen(text);
    bool is_quoted = length > 1 && strchr("\"'", *text) && text[length - 1] == *text;
    g_autofree char *bare = is_quoted ? g_strndup(text + 1, length - 2) : g_strdup(text);
    g_autofree char *path = strchr(letters, 'f') ? g_canonicalize_filename(bare, nullptr) : nullptr;
    const char *quote = !strchr(letters, 'q') ? "" : strchr(letters, 'a') ? "'" : "\"";
    append_path_parts(g_string_append(use->out, quote), path ? path : bare,
                      strpbrk(letters, "pdnx") ? letters : "pnx");
    g_string_append(use->out, quote);
    return true;
}

static bool use_refused(const Use *use, GError **error)
{
    return fail(error, ROTA_ERROR_REFUSED, "rota does not expand $%s(...)", use->name);
}

typedef bool Function(const Use *use, GError **error);

static Function *function_named(const char *name)
{
    static const struct {
        const char *name;
        Function *function;
    } functions[] = {
        {"INT", use_number},           {"REAL", use_number},           {"CHOICE", use_choice},
        {"RANDOM_CHOICE", use_choice}, {"RANDOM_INTEGER", use_random}, {"SUBSTR", use_substring},
        {"ENV", use_variable},         {"DIRNAME", use_path},          {"BASENAME", use_path},
        {"EVAL", use_refused},         {"STRING", use_refused},        {"$", use_refused},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (g_str_equal(functions[i].name, name))
            return functions[i].function;
    return *name == 'F' && !name[1 + strspn(name + 1, "pdnxbqafuw")] ? use_path : nullptr;
}

/* $(name) or $(name:default). What is neither, such as a shell's $(date +%s), stays. */
static bool use_macro(const Use *use, char *inside, GError **error)
{
    char *end = inside + strspn(inside, NAME_CHARACTERS);
    if (end == inside || (*end && *end != ':')) {
        g_string_append_printf(use->out, "$(%s)", inside);
        return true;
    }
    const char *fallback = end + (*end == ':');
    *end = '\0';
    Macro *macro = macros_find(use->macros, inside);
    if (macro)
        macro->is_used = true;
    if (macro && *macro->value)
        return expand_into(use->macros, use->out, macro->value, use->depth + 1, error);
    g_string_append(use->out, fallback);
    return true;
}

static bool apply(Use use, const char *start, const char *end, GError **error)
{
    g_autofree char *raw = g_strndup(start, (size_t)(end - start));
    g_autoptr(GString) inside = g_string_new(nullptr);
    if (!expand_into(use.macros, inside, raw, use.depth + 1, error))
        return false;
    if (!*use.name)
        return use_macro(&use, inside->str, error);
    g_auto(GStrv) arguments = g_strsplit(inside->str, ",", -1);
    for (use.arguments = arguments; arguments[use.count]; use.count++)
        g_strstrip(arguments[use.count]);
    size_t before = use.out->len;
    return function_named(use.name)(&use, error) && spend(use.macros, use.out->len - before, error);
}

/* The bracket that closes the one at `open`, or else the end of the text. */
static const char *closing(const char *open)
{
    for (int depth = 0; *open; open++)
        if ((depth += (*open == '(') - (*open == ')')) == 0)
            break;
    return open;
}

static bool expand_into(Macros *macros, GString *out, const char *text, int depth, GError **error)
{
    if (depth > MACRO_DEPTH_MAX)
        return fail(error, ROTA_ERROR_REFUSED,
                    "the macros refer to each other in a circle, or over %d deep", MACRO_DEPTH_MAX);
    if (!spend(macros, strlen(text), error))
        return false;
    for (const char *sign; (sign = strchr(text, '$'));) {
        g_string_append_len(out, text, sign - text);
        text = sign + 1;
        const char *open = text + (*text == '$' ? 1 : strspn(text, NAME_CHARACTERS));
        g_autofree char *name = g_strndup(text, (size_t)(open - text));
        const char *end =
            *open == '(' && (!*name || function_named(name)) ? closing(open) : nullptr;
        if (end && !*end)
            return fail(error, ROTA_ERROR_INVALID, "'%.40s' lacks its ')'", sign);
        if (!end)
            g_string_append_c(out, '$');
        else if (!apply((Use){.macros = macros, .name = name, .depth = depth, .out = out}, open + 1,
                        end, error))
            return false;
        text = end ? end + 1 : text;
    }
    g_string_append(out, text);
    return true;
}

char *macros_expand(Macros *macros, const char *text, GError **error)
{
    g_autoptr(GString) out = g_string_new(nullptr);
    macros->work = 0;
    return expand_into(macros, out, text, 0, error)
               ? g_strstrip(g_string_free(g_steal_pointer(&out), FALSE))
               : nullptr;
}
