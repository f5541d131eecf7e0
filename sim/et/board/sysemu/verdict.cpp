// Reads the boot stub's records, and sys_emu's log.
#include "sim/et/board/sysemu/verdict.h"

#include <sys/wait.h>

#include <algorithm>
#include <string>

#include "sim/et/board/array.h"
#include "sim/et/board/layout.h"
#include "sim/et/board/wire.h"

namespace npu::sim::et {
namespace {

using Kind = LaunchResult::Kind;

constexpr size_t kNowhere = std::string_view::npos;

struct Ending {
    uint64_t how;
    uint64_t pc;
    uint64_t cause;  // or, of a return, whether the hart gave up
    uint64_t value;  // or the result
};

LaunchResult objection(Kind kind, std::string message) {
    return {.kind = kind, .hart = kNoHart, .message = std::move(message)};
}

/// The rest of the line, with single spaces and of a length that fits a message.
std::string line_from(std::string_view log, size_t start) {
    constexpr size_t kLongest = 400;
    std::string line;
    for (const char letter : log.substr(start, std::min(log.find('\n', start) - start, kLongest))) {
        if (static_cast<unsigned char>(letter) > ' ') {
            line += letter;
        } else if (!line.empty() && line.back() != ' ') {
            line += ' ';
        }
    }
    return line;
}

/// The check for erratum 1.29 gives its two pcs in warnings, just before its finding.
std::string last_warnings(std::string_view log) {
    std::string warnings;
    for (int count = 0; count < 2; ++count) {
        const size_t start = log.rfind(": WARN ");
        if (start == kNowhere) {
            break;
        }
        warnings.insert(0, "; after " + line_from(log, start + 2));
        log = log.substr(0, start);
    }
    return warnings;
}

/// Lines read "CYCLE: LEVEL EMU: [WHO] TEXT", and the first at ERROR or FATAL ends the run.
std::optional<LaunchResult> complaint_in(std::string_view log) {
    const size_t start = std::min(log.find(": FATAL "), log.find(": ERROR "));
    if (start == kNowhere) {
        return std::nullopt;
    }
    const std::string line = line_from(log, start + 2);
    if (const size_t waiter = log.find("Thread H"); waiter != kNowhere && line.find("sleeping harts") != kNowhere) {
        return objection(Kind::Deadlock,
                         "sys_emu found every hart that is left waiting, among them " + line_from(log, waiter));
    }
    return objection(Kind::Violation, "sys_emu objects: " + line + last_warnings(log.substr(0, start)));
}

LaunchResult breakdown(std::string_view log, std::optional<int> status) {
    std::string message = "sys_emu ended";
    if (status) {
        message = WIFSIGNALED(*status) ? "sys_emu died of signal " + std::to_string(WTERMSIG(*status))
                                       : "sys_emu exited with the status " + std::to_string(WEXITSTATUS(*status));
    }
    message += " before it had run the launch to its end";
    if (const size_t last = log.find_last_not_of("\n "); last != kNowhere) {
        message += "; its last words were: " + line_from(log, log.rfind('\n', last) + 1);
    }
    return objection(Kind::Violation, message);
}

}  // namespace

LaunchResult judge_run(uint32_t shire_mask, std::span<const std::byte> endings, std::string_view log,
                       std::optional<int> status) {
    if (std::optional<LaunchResult> complaint = complaint_in(log)) {
        return *complaint;
    }
    if (endings.empty() || status.value_or(0) != 0) {
        return breakdown(log, status);
    }
    std::optional<uint32_t> missing;
    for (uint32_t hart = 0; hart < Chip::shires * Chip::harts_per_shire; ++hart) {
        if ((shire_mask >> (hart / Chip::harts_per_shire) & 1) == 0) {
            continue;
        }
        const auto ending = wire::load<Ending>(endings, hart * kEndingBytes);
        if (ending.how == NPU_ET_ENDED_BY_TRAP) {
            return {Kind::Trapped, hart, ending.pc, ending.cause, ending.value, {}};
        }
        if (ending.how != NPU_ET_ENDED_BY_RETURN) {
            missing = missing.value_or(hart);
        } else if (static_cast<int64_t>(ending.value) < 0) {
            return {Kind::Failed, hart, ending.pc, 0, ending.value, {}};
        } else if (ending.cause != 0) {
            return objection(Kind::Violation, "hart " + std::to_string(hart) + " gave up");
        }
    }
    return missing ? objection(Kind::Deadlock, "on sys_emu, hart " + std::to_string(*missing) + " never returned")
                   : LaunchResult{};
}

}  // namespace npu::sim::et
