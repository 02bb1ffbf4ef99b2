#include "cli/commands.h"

int main(int argc, char **argv)
{
    return argc > 0 ? commands_main(argv) : 1;
}
