// Reads the records that the firmware saves of harts that stop early.
#include "targets/et/card/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

namespace npu::et {
namespace {

using protocol::HartRecord;
using protocol::LaunchStatus;
using Kind = HartRecord::Kind;
using Records = std::span<const HartRecord>;

/// RISC-V's causes, and the chip's own from 25 on (sw-sysemu/traps.h).
std::string_view name_of_cause(uint64_t cause) {
    switch (cause) {
    case 0: return "a misaligned jump";
    case 1: return "a fetch from a forbidden address";
    case 2: return "an illegal instruction";
    case 3: return "a breakpoint";
    case 4: return "a misaligned load";
    case 5: return "a load from a forbidden address";
    case 6: return "a misaligned store";
    case 7: return "a store to a forbidden address";
    case 25: return "a bus error in a fetch";
    case 26: return "an ECC error in a fetch";
    case 30: return "an instruction that the chip lacks, such as a float division";
    default: return "an unknown cause";
    }
}

std::string describe(LaunchStatus status) {
    switch (status) {
    case LaunchStatus::Error:
    case LaunchStatus::UserError: return "the kernel failed";
    case LaunchStatus::Exception: return "the kernel trapped";
    case LaunchStatus::Aborted: return "the launch was aborted";
    case LaunchStatus::Hang: return "the kernel hung";
    case LaunchStatus::ShiresNotReady:
    case LaunchStatus::BadShireMask: return "the firmware refused the launch's shires";
    case LaunchStatus::BadAddress: return "the firmware refused an address of the launch";
    case LaunchStatus::BadArgumentSize: return "the firmware refused the size of the launch's arguments";
    case LaunchStatus::HartsDidNotAnswer: return "the firmware could not reach every hart";
    default: return fmt::format("the firmware failed the launch with the status {}", static_cast<uint32_t>(status));
    }
}

/// The offset is what a disassembly of the image shows.
std::string place(uint64_t pc, uint64_t entry) {
    constexpr uint64_t kLargestImage = uint64_t{16} << 20;
    return pc - entry < kLargestImage ? fmt::format("pc {:#x} (entry + {:#x})", pc, pc - entry)
                                      : fmt::format("pc {:#x}", pc);
}

std::string describe(const HartRecord& record, size_t hart, uint64_t entry) {
    switch (record.kind) {
    case Kind::Trap:
        return fmt::format("hart {} trapped at {} on {} (cause {}, value {:#x})", hart, place(record.pc, entry),
                           name_of_cause(record.cause), record.cause, record.value);
    case Kind::BusError: return fmt::format("hart {} had a bus error", hart);
    case Kind::TensorError: return fmt::format("hart {} had the tensor error {:#x}", hart, record.result);
    case Kind::GaveUp: return fmt::format("hart {} gave up at {}", hart, place(record.pc, entry));
    case Kind::NegativeResult: return fmt::format("hart {} returned {}", hart, record.result);
    default: return fmt::format("hart {} was still running at {}", hart, place(record.pc, entry));
    }
}

std::vector<size_t> harts_with(Kind kind, Records records) {
    std::vector<size_t> harts;
    for (size_t hart = 0; hart < records.size(); ++hart) {
        if (records[hart].kind == kind) {
            harts.push_back(hart);
        }
    }
    return harts;
}

/// In a hang most harts wait at one barrier, for the one that is somewhere else.
size_t loneliest(const std::vector<size_t>& harts, Records records) {
    std::map<uint64_t, size_t> company;
    for (const size_t hart : harts) {
        ++company[records[hart].pc];
    }
    return std::ranges::min(harts, {}, [&](size_t hart) { return company[records[hart].pc]; });
}

}  // namespace

LaunchReport diagnose(LaunchStatus status, Records records, uint64_t entry, std::string_view finding) {
    LaunchReport report = {false, describe(status)};
    // Causes come before effects: the other harts wait for one that has stopped, until they are aborted.
    for (const Kind kind :
         {Kind::Trap, Kind::BusError, Kind::TensorError, Kind::GaveUp, Kind::NegativeResult, Kind::Aborted}) {
        const std::vector<size_t> harts = harts_with(kind, records);
        if (harts.empty()) {
            continue;
        }
        const size_t hart = kind == Kind::Aborted ? loneliest(harts, records) : harts.front();
        const std::string words = describe(records[hart], hart, entry);
        report.message = kind == Kind::Aborted ? fmt::format("{}: {}", report.message, words) : words;
        if (harts.size() > 1) {
            report.message += fmt::format(", one of {} such harts", harts.size());
        }
        report.result = kind == Kind::NegativeResult ? records[hart].result : 0;
        break;
    }
    if (!finding.empty()) {
        report.message += fmt::format(": {}; its entry is at {:#x}", finding, entry);
    }
    return report;
}

bool leaves_harts_stuck(LaunchStatus status) {
    return status == LaunchStatus::HartsDidNotAnswer || status == LaunchStatus::ResetFailed ||
           status == LaunchStatus::BootFailed;
}

}  // namespace npu::et
