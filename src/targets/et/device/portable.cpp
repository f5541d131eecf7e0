// Runs the portable kernels on harts, and gives them what a compiler expects of a C library.
#include "kernels/command_loop.h"
#include "targets/et/device/hart.h"

namespace npu::kernels {

void Team::fault(Fault /*cause*/) {  // NOLINT(readability-make-member-function-const): other targets change the team
    static_cast<npu::et::Hart*>(context)->report_bad_index();
}

}  // namespace npu::kernels

namespace npu::et {

void run_portable(Hart& hart, const PortablePlan& plan) {
    const Arguments& arguments = *hart.arguments;
    // By the hart and not by the worker, which another task of the stage may give to another hart.
    float* const scratch =
        pointer_to<float>(arguments.scratch) + size_t{hart.shire * kHarts + hart.slot} * kernels::kScratchFloats;
    kernels::Team team = {hart.worker(), hart.workers() * plan.slices, false, scratch, hart.task->command, &hart};
    kernels::Invocation call;
    kernels::resolve(
        {nullptr, 0, pointer_to<const View>(arguments.views), pointer_to<uint8_t* const>(arguments.buffers)},
        plan.command, call);
    for (; team.worker < team.workers; team.worker += hart.workers()) {
        if (team.worker != hart.worker()) {
            hart.report_progress();
        }
        kernels::run_portable(team, call);
    }
    fence();
    call_firmware(Service::EvictL1, 0, static_cast<int64_t>(Level::L2));
}

}  // namespace npu::et

namespace {

using Word [[gnu::may_alias]] = uint64_t;
using HalfWord [[gnu::may_alias]] = uint32_t;

template <class Unit>
NPU_INLINE void copy_if_aligned(uint8_t*& to, const uint8_t*& from, size_t& size) {
    if ((npu::et::address_of(to) | npu::et::address_of(from)) % sizeof(Unit) == 0) {
        for (; size >= sizeof(Unit); size -= sizeof(Unit), to += sizeof(Unit), from += sizeof(Unit)) {
            *reinterpret_cast<Unit*>(to) = *reinterpret_cast<const Unit*>(from);
        }
    }
}

}  // namespace

extern "C" [[gnu::used]] void* memcpy(void* destination, const void* source, size_t size) {
    auto* to = static_cast<uint8_t*>(destination);
    const auto* from = static_cast<const uint8_t*>(source);
    copy_if_aligned<Word>(to, from, size);
    copy_if_aligned<HalfWord>(to, from, size);
    copy_if_aligned<uint8_t>(to, from, size);
    return destination;
}

extern "C" [[gnu::used]] void* memset(void* destination, int value, size_t size) {
    auto* to = static_cast<uint8_t*>(destination);
    if (npu::et::address_of(to) % sizeof(Word) == 0) {
        for (; size >= sizeof(Word); size -= sizeof(Word), to += sizeof(Word)) {
            *reinterpret_cast<Word*>(to) = static_cast<uint8_t>(value) * uint64_t{0x0101010101010101};
        }
    }
    for (; size != 0; --size) {
        *to++ = static_cast<uint8_t>(value);
    }
    return destination;
}
