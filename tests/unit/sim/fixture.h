/* fixture.h - workloads from text. */
#pragma once

#include "formats/workload.h"

#include <glib/gstdio.h>

static inline Workload *workload_from_text(const char *text, GError **error)
{
    g_autofree char *path = nullptr;
    g_close(g_file_open_tmp("rota-XXXXXX.log", &path, nullptr), nullptr);
    g_assert_true(
        g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, nullptr));
    atomic_uint percent;
    Workload *workload = workload_read(path, &percent, error);
    g_unlink(path);
    return workload;
}
