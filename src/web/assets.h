/* assets.h - the files of this folder, as strings. Private to it. */
#pragma once

extern const char web_chart_library[];
extern const char web_report_style[], web_report_body[], web_report_script[];
extern const char web_live_style[], web_live_body[], web_live_script[];
