// The validator against the model, which shares nothing with it: whatever is accepted must stay inside its footprint.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "sim/ethosu/registers.h"
#include "sim/ethosu/simulator.h"
#include "sim/ethosu/weights/order.h"
#include "targets/ethosu/stream/reader.h"
#include "targets/ethosu/weights/encoder.h"
#include "unit/ethosu/stream/samples.h"

namespace npu::ethosu {
namespace {

using namespace samples;
namespace model = sim::ethosu;

/// A sample takes about 2^16. A mutant that asks for far more is ended by the model, and counts as a fault.
constexpr uint64_t kMostWork = 1 << 19;
constexpr uint64_t kLongestAccess = 1 << 20;
constexpr uint64_t kAddressMask = kAddressLimit - 1;
constexpr uint64_t kRegionSpacing = kAddressLimit / kRegions;

struct Seed {
    Chip chip;
    Stream stream;
    Stream weights;  // what the start of every region holds
};

/// Zeros, padded with the bits that end a stream.
Stream weights_for(const Chip& chip, model::Traversal traversal) {
    const model::WeightShape shape{.traversal = traversal,
                                   .ofm_depth = 16,
                                   .ifm_depth = 16,
                                   .kernel_height = 3,
                                   .kernel_width = 3,
                                   .ofm_block_depth = 16,
                                   .cores = chip.cores()};
    Stream weights;
    for (uint32_t core = 0; core < chip.cores(); ++core) {
        const Stream encoded = encode_weights(std::vector<int16_t>(shape.stream_count(core)));
        EXPECT_LE(encoded.size(), kWeightBytes);
        weights.insert(weights.end(), encoded.begin(), encoded.end());
        weights.resize(size_t{core + 1} * kWeightBytes, std::byte{0xff});
    }
    return weights;
}

std::vector<Seed> seeds() {
    std::vector<Seed> seeds;
    for (const Chip& chip : {kU65, kU65TwoCores}) {
        const std::vector<Stream> depthwise = with_kernels(chip, Code::Depthwise);
        for (const Stream& stream : all(chip)) {
            const bool is_depthwise = std::ranges::find(depthwise, stream) != depthwise.end();
            seeds.push_back(
                {chip, stream,
                 weights_for(chip, is_depthwise ? model::Traversal::Depthwise : model::Traversal::DepthFirst)});
        }
    }
    return seeds;
}

/// Runs streams on the model, and holds every access against a footprint. Writes are checked, and then dropped.
class Witness : public model::Bus {
public:
    /// Returns the model's fault, which is empty if the stream ran to its stop.
    std::string run(const Seed& seed, const Stream& stream, const Footprint& footprint) {
        using namespace model::registers;
        stream_ = stream;
        weights_ = seed.weights;
        footprint_ = footprint;
        trespass_.clear();
        model::Npu npu(seed.chip.cores() == 2 ? model::Variant::U65With512Macs : model::Variant::U65With256Macs, *this);
        for (uint32_t region = 0; region < kRegions; ++region) {
            npu.write(kRegionBases + 8 * region + 4, static_cast<uint32_t>(region * kRegionSpacing >> 32));
        }
        npu.write(kRegionConfig, 0);
        npu.write(kQueueBase, 0);
        npu.write(kQueueSize, static_cast<uint32_t>(stream.size()));
        npu.write(kCommand, kStart);
        npu.run(kMostWork);
        return npu.fault();
    }

    /// The access of the last run that the footprint does not allow, if there was one.
    [[nodiscard]] const std::string& trespass() const { return trespass_; }

    std::byte* map(uint64_t address, uint64_t size, model::Access access) override {
        const bool is_write = access == model::Access::Write;
        if (access == model::Access::Command ? address + size > stream_.size() : !is_allowed(address, size, is_write)) {
            trespass_ = fmt::format("{} {} bytes at {:#x}", is_write ? "writing" : "reading", size, address);
            return nullptr;
        }
        if (access == model::Access::Command) {
            return &stream_[address];
        }
        if (size > kLongestAccess) {
            return nullptr;
        }
        if (is_write) {
            return sink_.data();
        }
        const uint64_t offset = address % kRegionSpacing;
        return offset + size <= weights_.size() ? weights_.data() + offset : zeros_.data();
    }

private:
    /// The regions share out the 40 bits, so one of more than 2^37 bytes lies over the next.
    [[nodiscard]] bool is_allowed(uint64_t address, uint64_t size, bool is_write) const {
        for (uint32_t region = 0; region < kRegions; ++region) {
            const uint64_t offset = (address - region * kRegionSpacing) & kAddressMask;
            if (offset + size <= footprint_[region].bytes && (!is_write || footprint_[region].is_written)) {
                return true;
            }
        }
        return false;
    }

    Stream stream_;
    Stream weights_;
    Stream zeros_ = Stream(kLongestAccess);
    Stream sink_ = Stream(kLongestAccess);
    Footprint footprint_;
    std::string trespass_;
};

class Mutator {
public:
    explicit Mutator(uint64_t seed) : random_(seed) {}

    /// One to four changes. The result always differs from the stream.
    Stream mutate(const Stream& stream) {
        std::vector<Command> commands;
        for (size_t offset = 0; offset < stream.size(); offset += commands.back().bytes()) {
            commands.push_back(read_command(stream, offset));
        }
        Stream mutant;
        do {
            for (size_t changes = 1 + below(4); changes > 0; --changes) {
                change(commands);
            }
            mutant = encode(commands);
        } while (mutant == stream);
        return mutant;
    }

private:
    size_t below(size_t limit) { return random_() % limit; }

    static Stream encode(const std::vector<Command>& commands) {
        Writer writer;
        for (const Command& command : commands) {
            has_payload(command.code) ? writer.set(command.code, command.parameter, command.payload)
                                      : writer.set(command.code, command.parameter);
        }
        return std::move(writer).bytes();
    }

    /// Of a parameter, or of an address with its upper bits in the parameter.
    uint64_t changed(uint64_t value, uint32_t bits) {
        switch (below(6)) {
        case 0: return value ^ (uint64_t{1} << below(bits));
        case 1: return value ^ (below(8) << below(bits));            // a field
        case 2: return (uint64_t{1} << below(bits + 1)) - below(2);  // a boundary
        case 3: return value + below(33) - 16;
        case 4: return -value;
        default: return below(4);
        }
    }

    void change_value(Command& command) {
        if (has_payload(command.code)) {
            const uint64_t value =
                changed((uint64_t{command.parameter} << 32) | command.payload, kAddressBits) & kAddressMask;
            command = {command.code, static_cast<uint16_t>(value >> 32), static_cast<uint32_t>(value)};
        } else {
            command.parameter = static_cast<uint16_t>(changed(command.parameter, 16));
        }
    }

    void change(std::vector<Command>& commands) {
        const size_t index = below(commands.size());
        Command& other = commands[below(commands.size())];
        switch (below(12)) {
        case 0: commands.erase(commands.begin() + static_cast<ptrdiff_t>(index)); break;
        case 1: commands.insert(commands.begin() + static_cast<ptrdiff_t>(index), Command(other)); break;
        case 2: std::swap(commands[index], other); break;
        case 3: other.code = static_cast<Code>(static_cast<uint32_t>(other.code) ^ (1U << below(16))); break;
        case 4: change_value(commands[commands.size() - 2]); break;  // the last operation's mode
        default: change_value(other); break;
        }
    }

    std::mt19937_64 random_;
};

void check_mutants(uint64_t count) {
    const std::vector<Seed> originals = seeds();
    Witness witness;
    uint64_t refused = 0;
    uint64_t faulted = 0;
    uint64_t ran = 0;
    uint64_t moved = 0;
    for (uint64_t number = 0; number < count; ++number) {
        const Seed& seed = originals[number % originals.size()];
        const Stream mutant = Mutator(number).mutate(seed.stream);
        Footprint footprint;
        try {
            footprint = validate(mutant, seed.chip);
        } catch (const Refusal&) {
            ++refused;
            continue;
        }
        const bool has_run = witness.run(seed, mutant, footprint).empty();
        ++(has_run ? ran : faulted);
        moved += has_run && footprint != validate(seed.stream, seed.chip) ? 1 : 0;
        ASSERT_EQ(witness.trespass(), "") << "mutant " << number;
    }
    fmt::print("Of {} mutants, {} were refused, {} were accepted and faulted, and {} ran to their stop.\n", count,
               refused, faulted, ran);
    fmt::print("Of those that ran, {} had another footprint than their seed.\n", moved);
    EXPECT_GE(ran, count / 10);
    EXPECT_GE(refused, count / 10);
}

TEST(Mutation, EverySeedRunsToItsStopInsideItsFootprint) {
    Witness witness;
    const std::vector<Seed> originals = seeds();
    ASSERT_EQ(originals.size(), 70);
    for (const Seed& seed : originals) {
        EXPECT_EQ(witness.run(seed, seed.stream, validate(seed.stream, seed.chip)), "") << &seed - originals.data();
        EXPECT_EQ(witness.trespass(), "");
    }
}

TEST(Mutation, TheWitnessCatchesAnExtentThatIsOneByteShortAndAWriteThatWasNotDeclared) {
    Witness witness;
    const Seed seed = seeds().front();
    const Footprint footprint = validate(seed.stream, seed.chip);
    for (const uint32_t region : {kWeightRegion, kIfmRegion, kOfmRegion}) {
        Footprint shrunk = footprint;
        --shrunk[region].bytes;
        witness.run(seed, seed.stream, shrunk);
        EXPECT_NE(witness.trespass(), "") << region;
    }
    Footprint read_only = footprint;
    read_only[kOfmRegion].is_written = false;
    witness.run(seed, seed.stream, read_only);
    EXPECT_TRUE(witness.trespass().starts_with("writing"));
}

TEST(Mutation, AMutantIsRefusedOrStaysInsideItsFootprint) {
    check_mutants(50'000);
}

TEST(Mutation, SlowlyAMillionMutantsAreRefusedOrStayInsideTheirFootprints) {
    check_mutants(1'000'000);
}

}  // namespace
}  // namespace npu::ethosu
