#include "tools/command.h"

int main(void)
{
    return COMMAND_MISUSED;
}
