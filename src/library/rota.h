/* rota.h - librota: the engine, for a program of your own. engine/engine.h says how to drive it.
 *
 * It is a static library with no fixed ABI. Build with `pkg-config --cflags --libs rota`.
 */
#pragma once

#include "engine/engine.h"
#include "engine/inspect.h"
#include "engine/restore.h"
#include "formats/settings_file.h"
#include "model/admission.h"
