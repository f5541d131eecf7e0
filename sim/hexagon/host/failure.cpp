// Keeps each thread's last reason, in an array, since calls still come after a thread's destructors have run.
#include "sim/hexagon/host/failure.h"

#include <cstdio>

namespace npu::sim::hexagon {
namespace {

thread_local char last_reason[1024];

}  // namespace

const char* last_error() {
    return last_reason;
}

void set_last_error(const char* reason) noexcept {
    std::snprintf(last_reason, sizeof last_reason, "%s", reason);
}

}  // namespace npu::sim::hexagon
