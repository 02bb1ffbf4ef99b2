#include "compat/tool.h"

int main(int argc, char **argv)
{
    return argc > 0 ? tools_main(argv) : 1;
}
