// What the stand-in reads from outside: options, URIs and shared objects.
#include <gmock/gmock.h>

#include <fstream>

#include "sim/hexagon/host/failure.h"
#include "sim/hexagon/host/library.h"
#include "sim/hexagon/host/options.h"
#include "support/property.h"

namespace npu::test {
namespace {

using namespace sim::hexagon;

std::string pieces_of(std::initializer_list<const char*> choices) {
    std::string text;
    for (uint32_t count = below(8); count > 0; --count) {
        text += one_of(choices);
    }
    return text;
}

TEST(SimulatorParsers, BadOptionsAreRefusedWithTheVariablesName) {
    for (const char* list : {"fast", "caches=1", "kill", "kill=0", "kill=1x", "arch=7", "map-limit=-1",
                             "packets=", "map-limit=4294967296", "method=2", "kill=1,npu=4", "skip=1"}) {
        EXPECT_THAT([&] { parse_options(list); },
                    testing::ThrowsMessage<Failure>(testing::HasSubstr("GGML_NPU_HEXAGON_SIM has")))
            << list;
    }
}

TEST(SimulatorParsers, AnyOptionsAreRefusedOrInRange) {
    for_all(1000, [] {
        try {
            const Options options = parse_options(
                pieces_of({",", ",", "=", "caches", "kill=1", "npu=3", "arch=73", "map-limit=9", "99999999999", "0"}));
            RC_ASSERT(options.map_limit < uint64_t{1} << 32);
            RC_ASSERT(options.strike_npu.value_or(0) < kMostNpus);
            RC_ASSERT((options.strike_at == 0) == (options.strike_signal == 0));
        } catch (const Failure& failure) {
            RC_ASSERT(failure.code() == kBadParameter);
        }
    });
}

TEST(SimulatorParsers, AnyUriIsRefusedOrWhole) {
    for_all(1000, [] {
        try {
            const Uri uri = parse_uri(one_of({"", "file:///", "file:///a?b"}) +
                                      pieces_of({"?", "&", "=", "x", "&_dom=cdsp", "&_session=", "3", "4", "/"}));
            RC_ASSERT(!uri.file.empty() && !uri.entry.empty() && !uri.domain.empty() && uri.session < kSessions);
        } catch (const Failure& failure) {
            RC_ASSERT(failure.code() == kBadParameter || failure.code() == kUnsupported);
        }
    });
}

TEST(SimulatorParsers, ADamagedLibraryIsRefusedOrStaysInsideItsImage) {
    std::ifstream file(PROBES "/libprobe.so", std::ios::binary);
    const std::vector<char> original(std::istreambuf_iterator<char>(file), {});
    int accepted = 0;
    int refused = 0;
    for_all(1000, [&] {
        std::vector<char> bytes = original;
        for (uint32_t count = 1 + below(4); count > 0; --count) {
            // The headers and the tables come first.
            bytes[below(one_of<size_t>({256, 2048, bytes.size()}))] = static_cast<char>(below(256));
        }
        bytes.resize(below(10) == 0 ? below(bytes.size()) : bytes.size());
        try {
            const Library library = parse_library(std::as_bytes(std::span(bytes)), 0x67);
            const LoadRequest& request = library.request;
            RC_ASSERT(request.code_bytes <= request.bytes && library.image.size() <= request.bytes);
            RC_ASSERT(std::ranges::all_of(library.fixups, [&](const Fixup& fixup) {
                return fixup.offset >= request.code_bytes && fixup.offset <= request.bytes - 4 &&
                       (fixup.import == Fixup::kLibrary || fixup.import < library.imports.size());
            }));
            ++accepted;
        } catch (const Failure&) {
            ++refused;
        }
    });
    EXPECT_GT(accepted, 100);
    EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace npu::test
