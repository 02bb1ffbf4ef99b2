#include "model/reservation.h"

Reservation *reservation_copy(const Reservation *reservation)
{
    Reservation *copy = g_memdup2(reservation, sizeof *reservation);
    copy->name = g_strdup(reservation->name);
    copy->nodes = g_strdupv(reservation->nodes);
    copy->users = g_strdupv(reservation->users);
    return copy;
}

void reservation_free(Reservation *reservation)
{
    if (!reservation)
        return;
    g_free(reservation->name);
    g_strfreev(reservation->nodes);
    g_strfreev(reservation->users);
    g_free(reservation);
}
