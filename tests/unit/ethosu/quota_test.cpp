// What the driver lets a file hold and share.
#include <fcntl.h>

#include <cerrno>
#include <filesystem>

#include "runtime/system.h"
#include "targets/ethosu/driver/mapping.h"
#include "targets/ethosu/stream/validator.h"
#include "unit/ethosu/driving.h"

namespace npu::ethosu::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Driving, EachFileHasItsOwnQuotasOfBytesBuffersAndHandles) {
    options.most_bytes = 8 * page_bytes();
    options.most_buffers = 2;
    options.most_handles = 3;
    RawFile file(open());
    EXPECT_EQ(file.ioctl(abi::kBoCreate, abi::BoCreate{.size = UINT64_MAX}), ENOMEM);
    const uint32_t whole = file.create(options.most_bytes);
    EXPECT_EQ(file.try_stream(stream_of({Copy{}})), ENOMEM);
    EXPECT_THAT(file.reason(), HasSubstr(" bytes"));
    RawFile(open()).create(options.most_bytes);
    ASSERT_EQ(file.close(whole), 0);

    file.create(1);
    file.create(1);
    EXPECT_EQ(file.ioctl(abi::kBoCreate, abi::BoCreate{.size = 1}), ENOMEM);
    EXPECT_THAT(file.reason(), HasSubstr("2 buffers"));
    file.stream();
    EXPECT_EQ(file.try_stream(stream_of({Copy{}})), ENOMEM);
    EXPECT_THAT(file.reason(), HasSubstr("3 handles"));
}

TEST_F(Driving, QueuedJobsAndWhatTheyHoldCountUntilTheyEnd) {
    options.most_jobs = 2;
    options.most_buffers = 3;
    Copier file(open());
    const auto output = occupy(file);
    const uint32_t input = file.create(64);
    const abi::Job job{file.copy, 0, {input, output.handle}};
    EXPECT_EQ(file.submit_all({job, job, job}), ENOMEM);
    EXPECT_EQ(file.submit_all({job, job}), EBUSY);
    ASSERT_EQ(file.close(input), 0);
    EXPECT_EQ(file.ioctl(abi::kBoCreate, abi::BoCreate{.size = 1}), ENOMEM);

    tap.hold(false);
    ASSERT_EQ(file.wait(output.handle), 0);
    EXPECT_EQ(file.submit(file.copy, {file.create(64), output.handle}), 0);
    EXPECT_EQ(file.wait(output.handle), 0);
    EXPECT_EQ(tap.marks.size(), 3);
}

TEST_F(Driving, F14ARefusedJobKeepsNoReferenceAndDoesNotWakeTheNpu) {
    options.most_handles = 3;
    options.most_jobs = 1;
    RawFile file(open());
    const uint64_t size = tap.dram.bytes.size();
    for (int attempt = 0; attempt < 3; ++attempt) {
        const uint32_t stream = file.stream(stream_of({{.bytes = 16, .to_offset = size - 16}}));
        const uint32_t small = file.create(64);
        const uint32_t large = file.create(size);
        EXPECT_EQ(file.submit(stream, {large, small}), EOVERFLOW);
        EXPECT_EQ(file.submit(stream, {large, large}), EALREADY);
        EXPECT_EQ(file.submit(stream, {small, large}), ENOMEM);
        EXPECT_THAT(file.reason(), HasSubstr("the board reserves"));
        for (const uint32_t handle : {stream, small, large}) {
            ASSERT_EQ(file.close(handle), 0);
        }
    }
    EXPECT_THAT(tap.events, ElementsAre());
}

TEST_F(Driving, O13OnlyABufferIsSharedAndItsSizeIsSealed) {
    Copier file(open());
    Descriptor shared;
    std::string reason;
    EXPECT_EQ(file.driver_file().share(file.offset_of(file.copy), 4, &shared, &reason), EINVAL);
    EXPECT_THAT(reason, HasSubstr("is a stream"));
    EXPECT_FALSE(shared.is_open());

    ASSERT_EQ(file.driver_file().share(file.offset_of(file.buffer(6).handle), 4096, &shared, &reason), 0);
    EXPECT_EQ(Mapping(4096, MAP_SHARED, shared.number()).bytes().back(), std::byte{6});
    EXPECT_EQ(ftruncate(shared.number(), 0), -1);
    EXPECT_EQ(ftruncate(shared.number(), 1 << 20), -1);
    EXPECT_EQ(fcntl(shared.number(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE), -1);
}

TEST_F(Driving, AStreamPastTheLimitIsRefusedUnread) {
    const std::byte only{};
    const abi::CmdstreamBoCreate request{.size = kLongestStream + 4, .data = abi::to_field(&only)};
    RawFile file(open());
    EXPECT_EQ(file.ioctl(abi::kCmdstreamBoCreate, abi::CmdstreamBoCreate(request)), EINVAL);
    EXPECT_THAT(file.reason(), HasSubstr("past the limit of 16777216"));
}

TEST(SimulatedPort, ItsBuffersTakeNoneOfTheHostsDescriptors) {
    const auto descriptors = [] { return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd")); };
    const auto before = descriptors();
    Copier file(open_simulated_port({}));
    EXPECT_EQ(file.run(1), "");
    EXPECT_EQ(descriptors(), before);
}

TEST(SimulatedPort, AJobOf64MibRunsAndOnlyItsFootprintComesBack) {
    constexpr uint64_t kHalf = uint64_t{32} << 20;
    RawFile file(open_simulated_port({}));
    const auto from = file.buffer(0, kHalf);
    const auto to = file.buffer(0, kHalf + 1);
    from.bytes.back() = std::byte{1};
    to.bytes.back() = std::byte{2};
    ASSERT_EQ(file.submit(file.stream(stream_of({{.bytes = kHalf}})), {from.handle, to.handle}), 0);
    ASSERT_EQ(file.wait(to.handle), 0);
    EXPECT_THAT(to.bytes.last(3), ElementsAre(std::byte{0}, std::byte{1}, std::byte{2}));
}

}  // namespace
}  // namespace npu::ethosu::test
