// The vendor's sys_emu as the board's compute array: a child process for each launch, with memory passed in files.
#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <deque>
#include <string>
#include <vector>

#include "sim/et/board/array.h"
#include "sim/et/board/layout.h"
#include "sim/et/board/sysemu/boot.h"
#include "sim/et/board/sysemu/process.h"
#include "sim/et/board/sysemu/verdict.h"
#include "sim/et/board/wire.h"

namespace npu::sim::et {
namespace {

/// Each costs two descriptors.
constexpr size_t kMostExtents = 24;
/// sys_emu reads the size of a dump as an int.
constexpr uint64_t kLargestDump = uint64_t{1} << 30;

std::string hex(uint64_t number) {
    std::array<char, 16> digits = {};
    return "0x" + std::string(digits.begin(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr);
}

/// The command line of one run, and the files that it names.
class Invocation {
public:
    Invocation(const Options& options, uint32_t shire_mask)
        : command_{options.sysemu,  "-shires",
                   hex(shire_mask), "-minions",
                   "0xffffffff",    "-sp_dis",
                   "-dram_size",    "32",
                   "-max_cycles",   std::to_string(INT64_MAX),
                   "-mem_check",    "-l1_scp_check",
                   "-l2_scp_check", "-flb_check",
                   "-tstore_check", "-Werror=tensors"} {
        if (options.vpurf_check) {
            command_.emplace_back("-vpurf_check");
        }
    }

    SharedFile& load(uint64_t address) {
        SharedFile& file = add_file();
        command_.insert(command_.end(), {"-file_load", hex(address) + "," + file.path()});
        return file;
    }

    SharedFile& dump(Extent extent) {
        SharedFile& file = add_file();
        command_.insert(command_.end(), {"-dump_addr", hex(extent.address), "-dump_size", std::to_string(extent.size),
                                         "-dump_file", file.path()});
        return file;
    }

    std::optional<int> run(const std::stop_token& abort) { return run_child(command_, inherited_, log_, abort); }

    [[nodiscard]] std::string_view log() {
        const std::span<const std::byte> bytes = log_.contents();
        return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
    }

private:
    SharedFile& add_file() {
        inherited_.push_back(&files_.emplace_back());
        return files_.back();
    }

    std::vector<std::string> command_;
    std::deque<SharedFile> files_;
    std::vector<const SharedFile*> inherited_;
    SharedFile log_;
};

struct RoundTrip {
    Extent extent;
    SharedFile* before;
    SharedFile* after;
};

class SysemuArray final : public ComputeArray {
public:
    SysemuArray(BoardMemory& memory, Options options) : memory_(memory), options_(std::move(options)) {}

    [[nodiscard]] LaunchResult run(const Launch& launch, const std::stop_token& abort) override {
        Invocation invocation(options_, launch.shire_mask);
        invocation.load(NPU_ET_RESET_VECTOR).append(std::as_bytes(sysemu_boot_image()));
        invocation.load(NPU_ET_BOOT_PARAMETERS).append(wire::bytes_of(std::array{launch.entry, launch.arguments}));
        copy_out({launch.environment, sizeof(wire::Environment)}, invocation.load(launch.environment), abort);

        std::vector<RoundTrip> trips;
        for (const Extent& whole : memory_.kept(kMostExtents)) {
            for (uint64_t address = whole.address; address < whole.end(); address += kLargestDump) {
                const Extent extent = {address, std::min(kLargestDump, whole.end() - address)};
                trips.push_back({extent, &invocation.load(address), &invocation.dump(extent)});
                copy_out(extent, *trips.back().before, abort);
            }
        }
        const uint64_t endings_size = kEndingBytes * Chip::harts_per_shire * std::bit_width(launch.shire_mask);
        SharedFile& endings = invocation.dump({NPU_ET_HART_ENDINGS, endings_size});

        const std::optional<int> status = abort.stop_requested() ? std::nullopt : invocation.run(abort);
        if (abort.stop_requested()) {
            return {.kind = LaunchResult::Kind::Aborted, .hart = kNoHart, .message = {}};
        }
        const bool is_complete =
            endings.contents().size() == endings_size && std::ranges::all_of(trips, [](const RoundTrip& trip) {
                return trip.after->contents().size() == trip.extent.size;
            });
        if (!is_complete) {
            return judge_run(launch.shire_mask, {}, invocation.log(), status);
        }
        for (const RoundTrip& trip : trips) {
            memory_.write_changes(trip.extent.address, trip.before->contents(), trip.after->contents());
        }
        return judge_run(launch.shire_mask, endings.contents(), invocation.log(), status);
    }

private:
    /// In pieces, between which the host's transfers get their turn.
    void copy_out(Extent extent, const SharedFile& file, const std::stop_token& abort) {
        std::vector<std::byte> buffer(std::min<uint64_t>(extent.size, 256 << 10));
        for (uint64_t done = 0; done < extent.size && !abort.stop_requested(); done += buffer.size()) {
            const auto piece = std::span(buffer).first(std::min<uint64_t>(buffer.size(), extent.size - done));
            memory_.read(extent.address + done, piece);
            file.append(piece);
        }
    }

    BoardMemory& memory_;
    Options options_;
};

}  // namespace

std::unique_ptr<ComputeArray> make_sysemu_array(BoardMemory& memory, const Options& options) {
    return std::make_unique<SysemuArray>(memory, options);
}

}  // namespace npu::sim::et
