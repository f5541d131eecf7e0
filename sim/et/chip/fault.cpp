// The words for traps and refusals.
#include "sim/et/chip/fault.h"

namespace npu::sim::et {
namespace {

const char* describe(Cause cause) {
    switch (cause) {
    case Cause::FetchFault: return "no instruction can be fetched from";
    case Cause::IllegalInstruction: return "illegal instruction";
    case Cause::Breakpoint: return "breakpoint";
    case Cause::LoadFault: return "load outside memory, or misaligned, at";
    case Cause::StoreFault: return "store or atomic outside the memory that takes it, or misaligned, at";
    case Cause::NotInSilicon: return "the silicon lacks the instruction";
    }
    return "";
}

}  // namespace

void trap(Cause cause, uint64_t value) {
    const auto number = static_cast<uint64_t>(cause);
    throw Fault(LaunchResult::Kind::Trapped, number, value,
                fmt::format("trap with cause {}: {} {:#x}", number, describe(cause), value));
}

void throw_violation(uint64_t address, fmt::string_view text, fmt::format_args arguments) {
    throw Fault(LaunchResult::Kind::Violation, 0, address, fmt::vformat(text, arguments));
}

void not_modelled(const char* what, uint64_t value) {
    violation(value, "the simulator does not model {} ({:#x})", what, value);
}

}  // namespace npu::sim::et
