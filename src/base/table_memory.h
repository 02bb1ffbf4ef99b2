/* table_memory.h - memory for a table with a row for each job of a long log. */
#pragma once

#include <stdint.h>
#include <sys/mman.h>

/* Asks for huge pages, since faulting in small ones costs a replay a twentieth of its time. It is
 * only a hint: the kernel may ignore it. */
static inline void table_memory_advise(void *table, size_t size)
{
    enum { HUGE_PAGE = 2 << 20 };
    size_t lead = -(uintptr_t)table % HUGE_PAGE;
    if (size >= lead + HUGE_PAGE)
        madvise((char *)table + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}
