/* A page's scripts are joined in this order, and share one scope.
 *
 * ccache:disable, since it would not notice that an embedded file has changed.
 */
#include "web/assets.h"

/* clang-format off */
const char web_chart_library[] = {
#embed CHART_LIBRARY suffix(,)
    0};

const char web_report_style[] = {
#embed "style.css" suffix(,)
    0};

const char web_report_body[] = {
#embed "report.html" suffix(,)
    0};

const char web_report_script[] = {
#embed "format.js" suffix(,)
#embed "spans.js" suffix(,)
#embed "charts.js" suffix(,)
#embed "model.js" suffix(,)
#embed "schedule.js" suffix(,)
#embed "timeline.js" suffix(,)
#embed "waits.js" suffix(,)
#embed "report.js" suffix(,)
    0};

const char web_live_style[] = {
#embed "style.css" suffix(,)
#embed "live/page.css" suffix(,)
    0};

const char web_live_body[] = {
#embed "live/page.html" suffix(,)
    0};

const char web_live_script[] = {
#embed "format.js" suffix(,)
#embed "spans.js" suffix(,)
#embed "charts.js" suffix(,)
#embed "live/daemon.js" suffix(,)
#embed "live/parts.js" suffix(,)
#embed "live/route.js" suffix(,)
#embed "live/words.js" suffix(,)
#embed "live/agenda.js" suffix(,)
#embed "live/painter.js" suffix(,)
#embed "live/calendar.js" suffix(,)
#embed "live/queue.js" suffix(,)
#embed "live/output.js" suffix(,)
#embed "live/job.js" suffix(,)
#embed "live/cluster.js" suffix(,)
#embed "live/whatif.js" suffix(,)
#embed "live/main.js" suffix(,)
    0};
