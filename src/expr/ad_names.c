#include "expr/ad_names.h"

#include "expr/tree.h"

const char **ad_names(const Ad *ad)
{
    GPtrArray *names = g_ptr_array_new();
    for (const Attribute *attribute = ad->first; attribute; attribute = attribute->next)
        g_ptr_array_add(names, (char *)attribute->name.text);
    g_ptr_array_add(names, nullptr);
    return (const char **)g_ptr_array_free(names, FALSE);
}
