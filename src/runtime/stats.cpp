// Counts by name.
#include "runtime/stats.h"

namespace npu {

Counter& NamedCounters::operator[](std::string_view name) {
    const std::scoped_lock lock(mutex_);
    const auto found = counters_.find(name);
    return found != counters_.end() ? found->second : counters_[std::string(name)];
}

std::map<std::string, uint64_t> NamedCounters::snapshot() const {
    const std::scoped_lock lock(mutex_);
    std::map<std::string, uint64_t> counts;
    for (const auto& [name, counter] : counters_) {
        if (const uint64_t count = counter; count != 0) {
            counts[name] = count;
        }
    }
    return counts;
}

}  // namespace npu
