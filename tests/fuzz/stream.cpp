// Fuzzes the validator and the listing. The input's first byte chooses the chip, and the rest is a command stream.
#include <cstdlib>
#include <fstream>

#include "targets/ethosu/stream/listing.h"
#include "targets/ethosu/stream/proof.h"
#include "unit/ethosu/stream/samples.h"

namespace {

using namespace npu::ethosu;

void require(bool holds) {
    if (!holds) {
        std::abort();
    }
}

/// A stream that was accepted must still be so with a proof of completion, which changes no other region.
void check_proof(npu::ConstBytes stream, const Chip& chip, Footprint expected) {
    expected[0] = {std::max(expected[0].bytes, uint64_t{2} * kProofBytes), true};
    require(validate(with_proof(stream, 0), chip) == expected);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names

/// Puts valid streams into the corpus, which scripts/fuzz names.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
    const char* corpus = std::getenv("FUZZ_CORPUS");  // NOLINT(concurrency-mt-unsafe): there is one thread
    for (size_t chip = 0; corpus != nullptr && chip < samples::kChips.size(); ++chip) {
        int number = 0;
        for (const samples::Stream& stream : samples::all(samples::kChips[chip])) {
            std::ofstream file(fmt::format("{}/seed-{}-{}", corpus, chip, number++), std::ios::binary);
            file.put(static_cast<char>(chip));
            file.write(reinterpret_cast<const char*>(stream.data()), static_cast<std::streamsize>(stream.size()));
        }
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    if (size == 0) {
        return 0;
    }
    const Chip& chip = samples::kChips[data[0] % samples::kChips.size()];
    const npu::ConstBytes stream = std::as_bytes(std::span(data + 1, size - 1));
    const std::vector<ListedCommand> listing = list_commands(stream, chip);
    Footprint footprint;
    try {
        footprint = validate(stream, chip);
    } catch (const Refusal&) {
        return 0;
    }
    require(listing.back().name == "OP_STOP");
    for (const RegionUse& use : footprint) {
        require(use.bytes <= uint64_t{kAddressLimit} && (use.bytes > 0 || !use.is_written));
    }
    check_proof(stream, chip, footprint);
    return 0;
}

// NOLINTEND(readability-identifier-naming)
