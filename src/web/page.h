/* page.h - pages that need nothing but a browser: their styles and scripts are all inside.
 *
 * Users' text reaches a page only as JSON, which its script shows as text. A page's policy lets no
 * other script run, and nothing be fetched from another place.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* `data` is a ReportData, as types.d.ts describes it. The caller checks the stream for errors. */
void page_write_report(const json_t *data, FILE *out);

/* The page of `rota web`. `vocabulary` is as live/types.d.ts describes it. */
void page_write_live(const json_t *vocabulary, FILE *out);
