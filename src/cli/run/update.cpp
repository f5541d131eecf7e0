// Plans the copy, sends the files with progress, and has the board verify them and switch.
#include "cli/run/update.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iostream>

#include "runtime/text.h"

namespace npu::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint64_t kMebibyte = uint64_t{1} << 20;

struct Upload {
    fs::path source;
    std::string name;  // in the stage
    uint64_t size;
};

struct Plan {
    std::vector<Upload> uploads;
    uint64_t bytes = 0;  // of those
    std::string calls_before;
    std::string calls_after;
    Words slots;  // that get a new version
};

void add_to_plan(Plan& plan, const Bundle& bundle, const std::map<std::string, std::string>& on_board) {
    const std::string folder = bundle.slot + "/current/";
    std::map<std::string, std::string> wanted;
    for (const NamedFile& file : bundle.files) {
        wanted[folder + file.name] = digest_of(file.path);
    }
    std::map<std::string, std::string> present = on_board;
    std::erase_if(present, [&](const auto& entry) { return !entry.first.starts_with(folder); });
    if (present == wanted) {
        return;
    }
    plan.slots.push_back(bundle.slot);
    for (const NamedFile& file : bundle.files) {
        const std::string name = bundle.slot + '/' + file.name;
        const std::string& digest = wanted[folder + file.name];
        const uint64_t size = fs::file_size(file.path);
        plan.calls_before += call({"make_room", fs::path(name).parent_path()});
        const auto twin = std::ranges::find_if(on_board, [&](const auto& entry) { return entry.second == digest; });
        if (twin != on_board.end()) {
            // A small file may be one that the program writes to, so it shares no link.
            plan.calls_before += call({size >= kMebibyte ? "reuse" : "duplicate", twin->first, name});
        } else {
            plan.uploads.push_back({file.path, name, size});
            plan.bytes += size;
            plan.calls_after += call({"verify", name, digest});
        }
        plan.calls_after +=
            call({"record", bundle.slot, file.name, digest, std::to_string(size), bundle.is_code ? "u+x" : "u+r"});
    }
    if (bundle.slot == kInstallationSlot) {
        plan.calls_after += call({"try_npuctl", bundle.slot});
    }
}

/// A line for a file. A terminal shows it change, and a log gets a new one now and then.
class Progress {
public:
    explicit Progress(const Upload& upload)
        : label_(fmt::format("ggml-npu: copying {} ({})", upload.source.filename().string(), size_text(upload.size))),
          size_(upload.size) {
        std::cerr << (is_terminal_ ? label_ : label_ + '\n');
    }
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() { std::cerr << (is_terminal_ ? "\n" : ""); }

    void advance(uint64_t bytes) {
        done_ += bytes;
        const Clock::time_point now = Clock::now();
        const bool is_due = now - shown_ > std::chrono::milliseconds(is_terminal_ ? 200 : 5000);
        if (bytes != 0 && (is_due || (is_terminal_ && done_ == size_))) {
            shown_ = now;
            const auto rate = static_cast<double>(done_) / std::chrono::duration<double>(now - start_).count();
            const std::string line =
                fmt::format("{}: {}%{}", label_, done_ * 100 / std::max(size_, done_),
                            is_due ? fmt::format(", {}/s", size_text(static_cast<uint64_t>(rate))) : "");
            std::cerr << (is_terminal_ ? fmt::format("\r{}\x1b[K", line) : line + '\n');
        }
    }

private:
    std::string label_;
    uint64_t size_;
    uint64_t done_ = 0;
    bool is_terminal_ = isatty(STDERR_FILENO) != 0;
    Clock::time_point start_ = Clock::now();
    Clock::time_point shown_ = start_;
};

void send(Board& board, const Upload& upload) {
    std::ifstream file(upload.source, std::ios::binary);
    std::vector<char> piece(kMebibyte);
    Progress progress(upload);
    const auto next_piece = [&] {
        file.read(piece.data(), std::ssize(piece));
        progress.advance(static_cast<uint64_t>(file.gcount()));
        return std::string_view(piece.data(), static_cast<size_t>(file.gcount()));
    };
    board.write("stage/" + upload.name, next_piece, "write " + upload.source.filename().string());
}

void stage(Board& board, const Plan& plan, std::optional<uint64_t> free) {
    if (free && *free < plan.bytes) {
        throw Error(
            "the disk of {} is too full: the copy needs {}, and {} has {} free. Remove what you don't need "
            "there, or name another place with --folder",
            board.connection().target(), size_text(plan.bytes), npu::quoted(board.survey().root), size_text(*free));
    }
    board.perform(plan.calls_before, "prepare the copy");
    for (const Upload& upload : plan.uploads) {
        send(board, upload);
    }
    if (!plan.uploads.empty()) {
        report("verifying the copies");
    }
    board.perform(plan.calls_after, "verify the copies");
}

}  // namespace

void update(Board& board, const std::vector<Bundle>& bundles) {
    Plan plan;
    for (const Bundle& bundle : bundles) {
        add_to_plan(plan, bundle, board.survey().digests);
    }
    const std::optional<uint64_t> free = board.open_work();
    if (!plan.slots.empty()) {
        try {
            stage(board, plan, free);
        } catch (const Interrupted&) {
            report("the copy was interrupted. What the board had is unchanged");
            throw;
        } catch (const Error& error) {
            throw Error("{}. What the board had is unchanged", error.what());
        }
        plan.slots.insert(plan.slots.begin(), "switch");
        board.perform(call(plan.slots), "switch to the new copies");
    }
    const std::string& target = board.connection().target();
    report(plan.uploads.empty()
               ? fmt::format("nothing to copy: {} is up to date", target)
               : fmt::format("copied {} {} ({}) to {}", plan.uploads.size(),
                             plan.uploads.size() == 1 ? "file" : "files", size_text(plan.bytes), target));
}

}  // namespace npu::cli
