// What sessions report of their memory, and what they say when a model does not fit.
#include "targets/hexagon/capacity.h"

#include <gmock/gmock.h>

#include "runtime/memory/buffer.h"
#include "unit/hexagon/link/rig.h"

namespace npu::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr uint64_t kMebibyte = 1 << 20;
constexpr uint64_t kGibibyte = 1 << 30;

std::string limit_of(uint64_t mebibytes) {
    return fmt::format("map-limit={}", mebibytes * kMebibyte);
}

std::string refusal_of(const std::shared_ptr<Device>& device, uint64_t bytes) {
    try {
        const Buffer buffer(device, bytes);
    } catch (const Error& error) {
        return error.what();
    }
    return "it fits";
}

/// As a host does for each device that it puts layers on.
void ask_about_an_op(const Device& device) {
    EXPECT_TRUE(device.target().supports({.op = Op::Fill, .destination = 0}, std::array{View{}}));
}

TEST(HexagonCapacity, SessionsNeverPromiseMoreThanTheirAddressesOrTheBoardsRam) {
    const auto share = [](uint64_t total, uint64_t available, uint32_t sessions, uint64_t mapped) {
        const MemorySizes sizes = hexagon::share_of_memory({total * kGibibyte, available * kGibibyte}, sessions,
                                                           3 * kGibibyte, mapped * kGibibyte);
        return std::pair(sizes.total / kMebibyte, sizes.available / kMebibyte);
    };
    EXPECT_THAT(share(64, 60, 4, 1), testing::Pair(3072, 2048));
    EXPECT_THAT(share(8, 6, 4, 0), testing::Pair(2048, 1536));
    EXPECT_THAT(share(64, 60, 1, 4), testing::Pair(3072, 0));
}

TEST(HexagonCapacity, ADeviceReportsWhatIsLeftOfItsSession) {
    const SimulatedBoard board;
    const auto device = SimulatedBoard::open_one({"GGML_NPU_HEXAGON_SESSION_MIB=100"});
    const Buffer buffer(device, 30 * kMebibyte);
    const Description description = device->target().describe();
    EXPECT_EQ(description.total_memory, 100 * kMebibyte);
    EXPECT_EQ(description.free_memory / kMebibyte, 69);
    EXPECT_LT(description.largest_buffer, 50 * kMebibyte);
    EXPECT_LT(SimulatedBoard::open_one()->largest_buffer(), kGibibyte);
}

TEST(HexagonCapacity, ThePhonesMessageCountsAllThatWasAnnounced) {
    const SimulatedBoard board("phone", limit_of(64));
    const auto device = SimulatedBoard::open_one();
    device->target().expect_allocations(90 * kMebibyte);
    const Buffer first(device, 40 * kMebibyte);
    EXPECT_THAT(refusal_of(device, 40 * kMebibyte),
                AllOf(testing::ContainsRegex("about 6[23] MiB, and is asked for 91 MiB"),
                      HasSubstr("set GGML_NPU_DEVICES=HTP0:0@sim,HTP0:1@sim,HTP0:2@sim and pass "
                                "--device HTP0:0,HTP0:1,HTP0:2 --split-mode layer")));
    EXPECT_EQ(refusal_of(device, 20 * kMebibyte), "it fits") << "the measuring left something mapped";
    EXPECT_TRUE(computes(device));
}

TEST(HexagonCapacity, OnlyTheSessionsThatTheModelIsOnAreCountedAndNpusComeFirst) {
    const SimulatedBoard board("sa8797", limit_of(64));
    const auto devices = SimulatedBoard::open();
    ask_about_an_op(*devices[0]);
    EXPECT_THAT(refusal_of(devices[0], 70 * kMebibyte), HasSubstr("--device HTP0:0,HTP1:0,HTP2:0 "));
    ask_about_an_op(*devices[1]);
    EXPECT_THAT(refusal_of(devices[0], 70 * kMebibyte), HasSubstr("--device HTP0:0,HTP1:0,HTP2:0,HTP3:0,HTP0:1 "));
}

TEST(HexagonCapacity, WhereSessionsCannotHelpTheMessageSaysWhatDoes) {
    const SimulatedBoard board("phone", limit_of(16));
    const auto devices = SimulatedBoard::open({"GGML_HEXAGON_DEVICES=4"});
    EXPECT_THAT(refusal_of(devices[0], 20 * kMebibyte),
                AllOf(HasSubstr("no more than 4 sessions"), HasSubstr("--n-gpu-layers"), Not(HasSubstr("--device"))));
    EXPECT_THAT(refusal_of(devices[0], UINT64_MAX), HasSubstr("More sessions would not help"));
}

}  // namespace
}  // namespace npu::test
