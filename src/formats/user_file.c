#include "formats/user_file.h"

#include "base/units.h"

#include <errno.h>
#include <stdio.h>

GString *user_file_read(const char *path, size_t most, GError **error)
{
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "rbe");
    g_autoptr(GString) text = g_string_new(nullptr);
    char chunk[BUFSIZ];
    while (file && text->len <= most && !feof(file) && !ferror(file))
        g_string_append_len(text, chunk, (gssize)fread(chunk, 1, sizeof chunk, file));
    int fault = !file || ferror(file) ? errno : 0;
    if (file && file != stdin)
        fclose(file);

    if (fault)
        set_error(error, ROTA_ERROR_SYSTEM, "cannot read %s: %s", path, g_strerror(fault));
    else if (text->len > most)
        set_error(error, ROTA_ERROR_REFUSED, "%s: the file is too large: the most is %s", path,
                  size_text((int64_t)most).text);
    else
        return g_steal_pointer(&text);
    return nullptr;
}

void add_warning(GPtrArray *warnings, const char *format, ...)
{
    if (!warnings)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}
