// Places barriers where, and only where, a command touches bytes that an unfinished one may be using.
#pragma once

#include <span>

#include "program/command.h"
#include "program/view.h"

namespace npu {

/// Sets or clears each valid command's kBarrier. Commands that write to one line count as touching the same bytes,
/// since some devices write whole lines back.
void place_barriers(std::span<Command> commands, std::span<const View> views);

}  // namespace npu
