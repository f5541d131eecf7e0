// The rig, and the tests that every case goes through.
#include "unit/tensix/kernels/rig.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <map>

#include "support/devices.h"

namespace npu::test::tensix {
namespace {

constexpr std::array kChips = {Card::P150, Card::N150};

class Cards : public testing::Environment {
public:
    void TearDown() override { devices.clear(); }

    const std::shared_ptr<Device>& get(const std::string& name, const npu::tensix::SimulationOptions& options) {
        std::shared_ptr<Device>& device = devices[fmt::format("{} {}", name, static_cast<int>(options.simulator.card))];
        if (device == nullptr || device->stats().faults != 0) {
            device = nullptr;
            device = open_device(options);
        }
        return device;
    }

    std::map<std::string, std::shared_ptr<Device>> devices;
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): as GoogleTest registers each test
auto* const cards = dynamic_cast<Cards*>(testing::AddGlobalTestEnvironment(new Cards));

const char* name_of(Card card) {
    return card == Card::P150 ? "Blackhole" : "Wormhole";
}

void expect_same_under_delays(const Case& of, uint64_t first_seed, uint64_t last_seed) {
    for (const Card card : kChips) {
        const std::vector<float> undelayed = run_and_read(shared_card(card), of.build);
        for (uint64_t seed = first_seed; seed <= last_seed; ++seed) {
            npu::tensix::SimulationOptions options = small_card(card);
            options.simulator.seed = seed;
            ASSERT_EQ(normalised_error(run_and_read(open_device(options), of.build), undelayed), 0)
                << name_of(card) << ", seed " << seed;
        }
    }
}

TEST_P(Kernel, AgreesWithThePortableOne) {
    for (const Card card : kChips) {
        EXPECT_LE(error_on(shared_card(card), GetParam().build), GetParam().tolerance) << name_of(card);
    }
}

TEST_P(Kernel, GivesTheSameUnderDelays) {
    expect_same_under_delays(GetParam(), 1, 1);
}

TEST_P(Kernel, SlowlyGivesTheSameUnderAHundredSeeds) {
    expect_same_under_delays(GetParam(), 1, 100);
}

TEST_P(Kernel, SlowlyPassesOnHarvestedGrids) {
    struct Harvest {
        Card card;
        uint32_t lines;
    };
    // At the edges, in the middle, and on both sides of the lines that hold no Tensix core.
    for (const auto& [card, lines] :
         {Harvest{Card::P100a, 0x2001}, Harvest{Card::P150, 0x00c0}, Harvest{Card::P150, 0x0415},
          Harvest{Card::N150, 0x001}, Harvest{Card::N300, 0x030}, Harvest{Card::N300, 0x204}}) {
        npu::tensix::SimulationOptions options = {.simulator = {.card = card, .harvested_lines = lines, .seed = lines}};
        EXPECT_LE(error_on(cards->get(std::to_string(lines), options), GetParam().build), GetParam().tolerance)
            << "card " << static_cast<int>(card) << " without the lines " << lines;
    }
}

TEST_P(Kernel, AgreesWithTheVendorsSimulator) {
    for (const Card card : kChips) {
        expect_vendors_result(GetParam(), card);
    }
}

}  // namespace

npu::tensix::SimulationOptions small_card(Card card) {
    return {.simulator = {.card = card}, .card = {.columns = kSmallGrid.columns, .rows = kSmallGrid.rows}};
}

std::shared_ptr<Device> open_device(const npu::tensix::SimulationOptions& options, const Settings& settings) {
    return std::make_shared<Device>(npu::tensix::simulate(options).target, settings);
}

const std::shared_ptr<Device>& shared_card(Card card) {
    return cards->get("small", small_card(card));
}

double error_on(const std::shared_ptr<Device>& device, const Build& build) {
    Workbench bench(device);
    build(bench);
    if (bench.run() != FenceState::Done) {
        return INFINITY;
    }
    return normalised_error(bench.read(bench.draft.steps.back().command.destination),
                            run_and_read(reference_device(), build));
}

void expect_vendors_result(const Case& of, Card card) {
    const char* variable = card == Card::P150 ? "TTSIM_BLACKHOLE" : "TTSIM_WORMHOLE";
    const char* library = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing sets any
    if (library == nullptr) {
        GTEST_SKIP() << variable << " names no libttsim.so";
    }
    npu::tensix::SimulationOptions options = small_card(card);
    options.ttsim = library;
    const std::vector<float> vendors = run_and_read(cards->get("ttsim", options), of.build);
    EXPECT_LE(normalised_error(vendors, run_and_read(reference_device(), of.build)), of.tolerance) << name_of(card);
    EXPECT_EQ(normalised_error(run_and_read(shared_card(card), of.build), vendors), 0) << name_of(card);
}

}  // namespace npu::test::tensix
