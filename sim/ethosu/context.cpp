// Counts work, and words a bus error.
#include "sim/ethosu/context.h"

#include <string>

namespace npu::sim::ethosu {

void Context::spend(std::initializer_list<uint64_t> factors) {
    if (work_left_ == UINT64_MAX) {
        return;
    }
    uint64_t work = 1;
    for (const uint64_t factor : factors) {
        if (__builtin_mul_overflow(work, factor, &work)) {
            work = UINT64_MAX;
        }
    }
    require(work <= work_left_, "the stream takes more work than it was allowed");
    work_left_ -= work;
}

void Context::fail(uint32_t region, uint64_t offset, uint64_t size, Access access) {
    throw Fault(std::string("bus error on ") + (access == Access::Write ? "writing " : "reading ") +
                    std::to_string(size) + " bytes at offset " + std::to_string(offset & kAddressMask) + " of region " +
                    std::to_string(region),
                Cause::Bus);
}

}  // namespace npu::sim::ethosu
