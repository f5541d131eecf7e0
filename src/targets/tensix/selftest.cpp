// Brings a card up: first from the host alone, then with code on its cores, then with cores that work together.
#include "targets/tensix/selftest.h"

#include "runtime/error.h"
#include "runtime/selftest/checks.h"
#include "targets/tensix/device/firmware/l1.h"
#include "targets/tensix/target.h"

namespace npu::tensix {
namespace {

using selftest::Subject;

/// Memories are sampled, since on a card the host reads about a word a microsecond.
constexpr uint32_t kSampleBytes = 1024;
constexpr uint64_t kMebibyte = uint64_t{1} << 20;
constexpr uint32_t kTileSide = 32;
constexpr const char* kResetAdvice = "reset the card with tt-smi -r; if it fails in the same way, report this output";

struct Sample {
    Tile tile;
    uint64_t address;
    std::string place;
};

/// All are written before any is read, so that two coordinates or addresses of one memory show.
void check_samples(Bus& bus, const std::vector<Sample>& samples) {
    for (size_t index = 0; index < samples.size(); ++index) {
        bus.write(samples[index].tile, samples[index].address, selftest::pattern(kSampleBytes, index));
    }
    std::vector<std::byte> got(kSampleBytes);
    for (size_t index = 0; index < samples.size(); ++index) {
        const Sample& sample = samples[index];
        bus.read(sample.tile, sample.address, got);
        selftest::expect_bytes(got, selftest::pattern(kSampleBytes, index),
                               fmt::format("{}, at x {} and y {},", sample.place, sample.tile.x, sample.tile.y),
                               sample.address);
    }
}

class BringUp {
public:
    explicit BringUp(Machine machine) : machine_(std::move(machine)) {}

    std::string open_driver(Subject& subject) {
        bus_ = std::make_unique<Bus>(open_port(subject.name, subject.settings, machine_));
        return fmt::format("a {}", name_of(bus_->chip()));
    }

    std::string read_telemetry(Subject& subject) {
        const Floorplan whole = bus_->read_floorplan();
        bus_->hold_cores(whole);  // an earlier user's code may still be writing
        const CardOptions options = card_options(subject.settings);
        plan_ = whole.cut_to(options.columns, options.rows);
        return fmt::format("{} x {} cores, {} DRAM banks, {} MHz", whole.columns.size(), whole.rows.size(),
                           whole.banks.size(), whole.megahertz);
    }

    // Below the arena lies the word by which booting knows that the last user left a program unfinished.
    std::string test_l1(Subject& /*subject*/) {
        std::vector<Sample> samples;
        for (uint32_t index = 0; index < plan_.core_count(); ++index) {
            for (const uint32_t address : {device::kArena, device::kL1Bytes - kSampleBytes}) {
                samples.push_back({plan_.core(index), address, fmt::format("the L1 of core {}", index)});
            }
        }
        check_samples(*bus_, samples);
        return fmt::format("{} cores keep what is written", plan_.core_count());
    }

    std::string test_dram(Subject& /*subject*/) {
        std::vector<Sample> samples;
        const uint64_t last = plan_.bank_bytes - kMebibyte;
        for (size_t index = 0; index < plan_.banks.size(); ++index) {
            const DramBank& bank = plan_.banks[index];
            const std::string place = fmt::format("DRAM bank {}", index);
            for (uint64_t offset = kMebibyte; offset < last; offset *= 2) {
                samples.push_back({bank.ports[0], bank.base + offset, place});
            }
            samples.push_back({bank.ports[0], bank.base + last, place});
        }
        check_samples(*bus_, samples);
        return fmt::format("{} banks of {} MiB keep what is written", plan_.banks.size(), plan_.bank_bytes / kMebibyte);
    }

    std::string boot(Subject& subject) {
        card_ = std::make_shared<Card>(subject.name.text(), std::move(bus_), card_options(subject.settings));
        return fmt::format("{} cores have started", plan_.core_count());
    }

    // Without DMA the card still works, as it does for a host.
    std::string test_dma(Subject& subject) {
        subject.adopt(std::make_unique<CardTarget>(card_));
        selftest::check_round_trip(subject.device, kMebibyte / 16);
        return card_->bytes_delivered() != 0 ? "the card writes to the host's memory"
                                             : "only without DMA, so reading is slow; look for IOMMU errors in dmesg";
    }

    // A grid gets its very tasks by multicast, so this takes a card that is booted on one core.
    std::string test_tile(Subject& subject) {
        Settings settings = subject.settings;
        settings.tenstorrent_columns = 1;
        settings.tenstorrent_rows = 1;
        reopen(subject, settings);
        selftest::check_product(subject.device, {Type::F16, kTileSide, kTileSide, kTileSide});
        return "it has the known values";
    }

    std::string test_multicast(Subject& subject) {
        reopen(subject, subject.settings);
        const selftest::Product product = shared_product(dynamic_cast<CardTarget&>(subject.device->target()).grid());
        selftest::check_product(subject.device, product);
        return fmt::format("{} x {} values from {} cores are the known ones", product.rows, product.columns,
                           plan_.core_count());
    }

private:
    void reopen(Subject& subject, const Settings& settings) {
        card_ = nullptr;
        subject.device = nullptr;
        subject.adopt(std::make_unique<CardTarget>(open_card(subject.name, settings, machine_)));
    }

    Machine machine_;
    std::unique_ptr<Bus> bus_;
    Floorplan plan_;  // of the cores that the settings allow
    std::shared_ptr<Card> card_;
};

}  // namespace

selftest::Product shared_product(GridSize grid) {
    constexpr uint32_t kDepth = 512;
    constexpr uint32_t kPatchSide = 64;
    return {Type::F16, kDepth, kPatchSide * grid.columns, kPatchSide * grid.rows};
}

std::vector<selftest::Stage> opening_stages(const Machine& machine) {
    const auto step = [bring_up = std::make_shared<BringUp>(machine)](std::string (BringUp::*method)(Subject&)) {
        return std::bind_front(method, bring_up);
    };
    return {{"driver", "open the kernel driver's device, and power the chip up",
             "follow the steps in docs/tenstorrent.md", step(&BringUp::open_driver)},
            {"telemetry", "ask the card's firmware which cores and banks work", "see whether tt-smi can read the card",
             step(&BringUp::read_telemetry)},
            {"L1", "write to each core's memory, and read it back", kResetAdvice, step(&BringUp::test_l1)},
            {"DRAM", "write to each bank, and read it back", kResetAdvice, step(&BringUp::test_dram)},
            {"boot", "start our firmware on each core", kResetAdvice, step(&BringUp::boot)},
            {"DMA", "have a core copy DRAM to the host", "look for IOMMU errors in dmesg", step(&BringUp::test_dma)},
            {"one tile", "multiply two 32 x 32 matrices on one core", kResetAdvice, step(&BringUp::test_tile)},
            {"multicast", "share a product among all cores",
             "one core works: GGML_NPU_TT_GRID=1x1 uses only that, and larger grids narrow the fault down",
             step(&BringUp::test_multicast)}};
}

}  // namespace npu::tensix
