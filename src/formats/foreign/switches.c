#include "formats/foreign/switches.h"

#include "formats/user_file.h"

#include <getopt.h>

enum { FIRST_ROW_CODE = 256 }; /* above every letter */

static void given_free(void *data)
{
    Given *given = data;
    g_free(given->value);
    g_free(given->where);
    g_free(given);
}

Switches switches_make(const Switch *table)
{
    return (Switches){table, g_ptr_array_new_with_free_func(given_free)};
}

void switches_clear(Switches *switches)
{
    g_clear_pointer(&switches->given, g_ptr_array_unref);
}

char *switch_spelling(const Switch *spec)
{
    return spec->name ? g_strconcat("--", spec->name, nullptr)
                      : g_strdup_printf("-%c", spec->letter);
}

static void describe_table(const Switch *table, GString *letters, GArray *names)
{
    for (const Switch *spec = table; spec->name || spec->letter; spec++) {
        if (spec->letter)
            g_string_append_printf(letters, "%c%.*s", spec->letter, (int)spec->takes, "::");
        struct option name = {spec->name, spec->takes, nullptr,
                              FIRST_ROW_CODE + (int)(spec - table)};
        if (spec->name)
            g_array_append_val(names, name);
    }
}

static const Switch *row_of(const Switch *table, int code)
{
    if (code >= FIRST_ROW_CODE)
        return &table[code - FIRST_ROW_CODE];
    while (table->letter != code)
        table++;
    return table;
}

static void add(Switches *switches, const Switch *spec, const char *value, const char *where)
{
    Given given = {spec, g_strdup(value), g_strdup(where)};
    g_ptr_array_add(switches->given, g_memdup2(&given, sizeof given));
}

void switches_add(Switches *switches, const char *name, const char *value, const char *where)
{
    const Switch *spec = switches->table;
    while (g_strcmp0(spec->name, name) != 0)
        spec++;
    add(switches, spec, value, where);
}

void switches_put_first(Switches *switches, Switches *earlier)
{
    g_ptr_array_extend_and_steal(earlier->given, switches->given);
    switches->given = g_steal_pointer(&earlier->given);
}

static bool was_given(const Switches *switches, const Switch *spec)
{
    for (guint i = switches->given->len; i-- > 0;)
        if (((const Given *)switches->given->pdata[i])->spec == spec)
            return true;
    return false;
}

static bool take(Switches *switches, const Switch *spec, const char *where, GPtrArray *warnings,
                 GError **error)
{
    g_autofree char *option = switch_spelling(spec);
    if (spec->refused)
        return fail(error, ROTA_ERROR_REFUSED, "%s%s cannot be honoured: %s", where, option,
                    spec->refused);
    if (spec->ignored && !was_given(switches, spec))
        add_warning(warnings, "%s%s is ignored: %s", where, option, spec->ignored);
    add(switches, spec, optarg, where);
    return true;
}

static void explain_fault(int code, const char *word, const char *where, GError **error)
{
    g_autofree char *option = optopt > 0 && optopt < FIRST_ROW_CODE
                                  ? g_strdup_printf("-%c", optopt)
                                  : g_strndup(word, strcspn(word, "="));
    const char *fault = code == ':'                ? "needs a value"
                        : optopt >= FIRST_ROW_CODE ? "takes no value"
                                                   : "is unknown or ambiguous";
    set_error(error, ROTA_ERROR_INVALID, "%sthe option '%.100s' %s", where, option, fault);
}

char **switches_read(Switches *switches, const char *const *words, SwitchStyle style,
                     const char *where, GPtrArray *warnings, GError **error)
{
    g_autoptr(GString) letters = g_string_new(style == OPTIONS_FIRST ? "+:" : ":");
    g_autoptr(GArray) names = g_array_new(TRUE, FALSE, sizeof(struct option));
    describe_table(switches->table, letters, names);

    int count = (int)g_strv_length((char **)words) + 1;
    g_autofree char **argv = g_new(char *, count + 1);
    argv[0] = "";
    memcpy(argv + 1, words, (size_t)count * sizeof *words);
    optind = 0;
    for (;;) {
        int code = (style == OPTIONS_ONE_DASH ? getopt_long_only : getopt_long)(
            count, argv, letters->str, (struct option *)(void *)names->data, nullptr);
        if (code == -1)
            return g_strdupv(argv + optind);
        if (code == ':' || code == '?') {
            explain_fault(code, argv[optind - 1], where, error);
            return nullptr;
        }
        if (!take(switches, row_of(switches->table, code), where, warnings, error))
            return nullptr;
    }
}

const Given *switches_find(const Switches *switches, const char *option)
{
    for (guint i = switches->given->len; i-- > 0;) {
        const Given *given = switches->given->pdata[i];
        if (option[1] ? g_strcmp0(given->spec->name, option) == 0 : given->spec->letter == *option)
            return given;
    }
    return nullptr;
}

const char *switches_value(const Switches *switches, const char *option)
{
    const Given *given = switches_find(switches, option);
    return given ? given->value : nullptr;
}
