/* page.h - serves the page of `rota web`. It holds no data, so it takes no token. */
#pragma once

#include "server/http/exchange.h"

/* Says whether the request was for it. */
bool page_serve(Exchange *exchange);
