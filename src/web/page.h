/* page.h - pages that need nothing but a browser: styles, scripts and data are all inside.
 *
 * Users' text reaches a page only as JSON, which its script shows as text. The page's own policy
 * lets no other script run, and nothing be fetched.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* `data` is a ReportData, as types.d.ts describes it. The caller checks the stream for errors. */
void page_write_report(const json_t *data, FILE *out);
