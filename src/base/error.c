#include "base/error.h"

GQuark rota_error_quark()
{
    return g_quark_from_static_string("rota-error");
}

void set_error(GError **error, RotaError code, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(ROTA_ERROR, (int)code, format, arguments));
    va_end(arguments);
}
