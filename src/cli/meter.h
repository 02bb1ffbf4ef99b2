/* meter.h - what `rota top` and `rota wait` draw on a terminal. */
#pragma once

#include "base/units.h"

#include <sys/ioctl.h>

/* That of the terminal at `fd`; 80 by 24 if it does not say. */
struct winsize terminal_size(int fd);

/* Whether `fd` is a terminal that can move its cursor. */
bool terminal_can_redraw(int fd);

/* "[####......]", `width` wide inside; in colour if `fd` is a terminal and NO_COLOR is not set. */
void append_meter(GString *out, int fd, double share, int width);

/* The pause before the next look at the daemon, so that watching takes little of its time. */
Duration pause_after_look(gint64 began, Duration least);
