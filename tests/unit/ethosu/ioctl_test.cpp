// One suite for every driver with Linux's interface. It runs on ours, in this process and through the server, or on
// Linux's first Ethos-U if ETHOSU_TEST_KERNEL is set. A build with NPU_KERNEL_ONLY needs neither our driver nor the
// model.
//
// A test whose name starts with Stricter shows a difference, and asserts each side of it that is safe to run.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <optional>
#include <thread>

#include "targets/ethosu/client/ports.h"
#include "unit/ethosu/raw_file.h"

#ifndef NPU_KERNEL_ONLY
#include "targets/ethosu/driver/simulated_board.h"
#include "targets/ethosu/server/server.h"
#endif

namespace npu::ethosu::test {
namespace {

constexpr uint32_t kNoSuchHandle = 12345;
const auto kPage = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));

/// A driver that can be opened many times.
class Subject {
public:
#ifdef NPU_KERNEL_ONLY
    static std::vector<std::string> names() { return {"Linux"}; }
    explicit Subject(const std::string& /*name*/) {}
    static std::unique_ptr<Port> open() { return open_kernel_port(0); }
#else
    static std::vector<std::string> names() {
        if (std::getenv("ETHOSU_TEST_KERNEL") != nullptr) {  // NOLINT(concurrency-mt-unsafe): no thread sets one
            return {"Linux"};
        }
        return {"InProcess", "Server"};
    }

    explicit Subject(const std::string& name) {
        if (name != "Linux") {
            driver_ = std::make_unique<Driver>(open_simulated_board({}), simulated_options());
        }
        if (name == "Server") {
            server_.emplace(*driver_, listener_.emplace(socket_));
        }
    }

    [[nodiscard]] std::unique_ptr<Port> open() const {
        if (server_) {
            return open_server_port(socket_, std::chrono::seconds(60));
        }
        if (driver_) {
            return driver_->open();
        }
        return open_kernel_port(0);
    }

private:
    std::string socket_ = testing::TempDir() + "ethosu-ioctls-" + std::to_string(getpid());
    std::unique_ptr<Driver> driver_;
    std::optional<server::Listener> listener_;
    std::optional<server::Server> server_;
#endif
};

class Ioctls : public testing::TestWithParam<std::string> {
protected:
    static bool is_linux() { return GetParam() == "Linux"; }

    /// Our driver must also give a reason.
    [[nodiscard]] testing::AssertionResult is_refused(int code, int expected, std::string_view words) const {
        if (code == expected && (is_linux() || file.reason().find(words) != std::string::npos)) {
            return testing::AssertionSuccess();
        }
        return testing::AssertionFailure() << "errno " << code << ", not " << expected << ": " << file.reason();
    }

    Subject subject{GetParam()};
    RawFile file{subject.open()};
};

/// The tests that need SRAM, which a board may lack.
class SramIoctls : public Ioctls {
protected:
    void SetUp() override {
        if (is_linux() && file.info().sram_size == 0) {
            GTEST_SKIP() << "this NPU has no SRAM";
        }
    }
};

std::string name_of(const testing::TestParamInfo<std::string>& info) {
    return info.param;
}

INSTANTIATE_TEST_SUITE_P(, Ioctls, testing::ValuesIn(Subject::names()), name_of);
INSTANTIATE_TEST_SUITE_P(, SramIoctls, testing::ValuesIn(Subject::names()), name_of);

TEST_P(Ioctls, VersionGivesTheLengthsAndThenAsMuchOfTheNameAsFits) {
    abi::Version version;
    ASSERT_EQ(file.ioctl(abi::kVersion, version), 0);
    EXPECT_EQ(version.major, 1);
    EXPECT_EQ(version.minor, 0);
    EXPECT_EQ(version.name_length, 6);
    EXPECT_GT(version.date_length, 0);
    EXPECT_GT(version.description_length, 0);

    for (const auto& [room, expected] : {std::pair{8U, "ethosu.."}, {3U, "eth....."}}) {
        std::string name(8, '.');
        version = {.name_length = room, .name = name.data()};
        ASSERT_EQ(file.ioctl(abi::kVersion, version), 0);
        EXPECT_EQ(name, expected);
        EXPECT_EQ(version.name_length, 6);
    }
}

TEST_P(Ioctls, AQueryNamesTheChipAndZeroesWhatFollowsItsAnswer) {
    std::array<uint32_t, 6> words{9, 9, 9, 9, 9, 9};
    ASSERT_EQ(file.ioctl(abi::kDevQuery, abi::DevQuery{.size = 20, .pointer = abi::to_field(words.data())}), 0);
    EXPECT_EQ(words[0] >> 28, 1);  // the architecture's major version
    EXPECT_EQ((Chip{words[0], words[1]}.product()), Product::U65);
    EXPECT_EQ(words[4], 0);
    EXPECT_EQ(words[5], 9);
}

TEST_P(Ioctls, AQueryOfAnUnknownTypeOrWithTooLittleRoomIsRefused) {
    abi::NpuInfo info;
    const uint64_t pointer = abi::to_field(&info);
    EXPECT_TRUE(is_refused(file.ioctl(abi::kDevQuery, abi::DevQuery{.type = 1}), EINVAL, "type 1"));
    EXPECT_TRUE(is_refused(file.ioctl(abi::kDevQuery, abi::DevQuery{1, sizeof(info), pointer}), EINVAL, "type 1"));
    EXPECT_TRUE(is_refused(file.ioctl(abi::kDevQuery, abi::DevQuery{0, 8, pointer}), EINVAL, "12 bytes"));
}

TEST_P(Ioctls, UnknownIoctlsAndNullArgumentsAreRefused) {
    EXPECT_EQ(file.ioctl(_IOWR(abi::kIoctlType, 0x60, uint64_t), uint64_t{0}), EINVAL);
    EXPECT_EQ(file.ioctl(_IOWR('z', 0x40, uint64_t), uint64_t{0}), ENOTTY);
    EXPECT_EQ(file.port().ioctl(abi::kBoCreate, nullptr, nullptr), EFAULT);
    EXPECT_EQ(file.ioctl(abi::kSubmit, abi::Submit{.jobs = 0, .job_count = 1}), EFAULT);
}

TEST_P(Ioctls, ABufferComesInWholePagesWithAHandleOfItsOwn) {
    abi::BoCreate first{.size = 1};
    abi::BoCreate second{.size = kPage + 1};
    ASSERT_EQ(file.ioctl(abi::kBoCreate, first), 0);
    ASSERT_EQ(file.ioctl(abi::kBoCreate, second), 0);
    EXPECT_EQ(first.size, kPage);
    EXPECT_EQ(second.size, 2 * kPage);
    EXPECT_NE(first.handle, 0);
    EXPECT_NE(first.handle, second.handle);
}

TEST_P(Ioctls, AnEmptyOrEnormousBufferOrAnUnknownFlagIsRefused) {
    EXPECT_TRUE(is_refused(file.ioctl(abi::kBoCreate, abi::BoCreate{.size = 0}), EINVAL, "empty"));
    EXPECT_TRUE(is_refused(file.ioctl(abi::kBoCreate, abi::BoCreate{.size = 1, .flags = 2}), EINVAL, "flags"));
    EXPECT_TRUE(is_refused(file.ioctl(abi::kBoCreate, abi::BoCreate{.size = uint64_t{1} << 38}), ENOMEM, "bytes"));
    // At this size Linux runs out of offsets for mmap before it looks for memory.
    EXPECT_TRUE(is_refused(file.ioctl(abi::kBoCreate, abi::BoCreate{.size = uint64_t{1} << 40}),
                           is_linux() ? ENOSPC : ENOMEM, "bytes"));
}

TEST_P(Ioctls, ANewBufferIsZerosAndAllItsMappingsAgree) {
    ASSERT_EQ(RawFile(subject.open()).buffer(7).first(1), all(1, 7));
    const auto buffer = file.buffer();
    EXPECT_EQ(buffer.first(4096), all(4096, 0));

    Bytes again;
    ASSERT_EQ(file.map(file.offset_of(buffer.handle), 100, &again), 0);
    again[99] = std::byte{5};
    EXPECT_EQ(buffer.bytes[99], std::byte{5});
}

TEST_P(Ioctls, OnlyAMappableBufferCanBeMappedAndOnlyFromItsStart) {
    const uint64_t offset = file.offset_of(file.create(2 * kPage));
    EXPECT_EQ(file.map(offset, 2 * kPage + 1), EINVAL);
    EXPECT_EQ(file.map(offset + kPage, kPage), EINVAL);
    EXPECT_EQ(file.map(offset, 0), EINVAL);
    EXPECT_EQ(file.map(0, kPage), EINVAL);
    EXPECT_EQ(file.map(file.offset_of(file.create(kPage, abi::kBoNoMmap)), kPage), EINVAL);
    EXPECT_EQ(file.map(file.offset_of(file.stream()), kPage), EINVAL);
    EXPECT_EQ(file.map(offset, 2 * kPage), 0);
}

TEST_P(Ioctls, EachIoctlHasItsOwnErrorForAHandleThatDoesNotExist) {
    const std::string words = "no handle 12345";
    EXPECT_TRUE(is_refused(file.close(kNoSuchHandle), EINVAL, words));
    EXPECT_TRUE(is_refused(file.wait(kNoSuchHandle), EINVAL, words));
    EXPECT_TRUE(is_refused(file.ioctl(abi::kBoMmapOffset, abi::BoMmapOffset{.handle = kNoSuchHandle}), ENOENT, words));
    EXPECT_TRUE(is_refused(file.submit(kNoSuchHandle, {}), ENOENT, words));
    EXPECT_TRUE(is_refused(file.submit(file.stream(), {file.create(64), kNoSuchHandle}), ENOENT, words));
}

TEST_P(Ioctls, PadsAndAStreamsFlagsMustBeZero) {
    const uint32_t handle = file.create(64);
    EXPECT_TRUE(is_refused(file.ioctl(abi::kBoWait, abi::BoWait{.handle = handle, .pad = 1}), EINVAL, "pad"));
    EXPECT_TRUE(is_refused(file.ioctl(abi::kBoMmapOffset, abi::BoMmapOffset{handle, 1}), EINVAL, "pad"));

    const std::vector<std::byte> commands = stream_of({Copy{}});
    const auto size = static_cast<uint32_t>(commands.size());
    const uint64_t data = abi::to_field(commands.data());
    using Request = abi::CmdstreamBoCreate;
    EXPECT_TRUE(is_refused(file.ioctl(abi::kCmdstreamBoCreate, Request{size, 1, data}), EINVAL, "flags"));
    EXPECT_TRUE(is_refused(file.ioctl(abi::kCmdstreamBoCreate, Request{size, 0, data, 0, 1}), EINVAL, "pad"));
    EXPECT_TRUE(is_refused(file.ioctl(abi::kCmdstreamBoCreate, Request{0, 0, data}), EINVAL, "empty"));
    EXPECT_EQ(file.ioctl(abi::kCmdstreamBoCreate, Request{size, 0, 0}), EINVAL);
}

TEST_P(Ioctls, AClosedHandleIsGoneButItsMappingStays) {
    const auto buffer = file.buffer(3);
    ASSERT_EQ(file.close(buffer.handle), 0);
    EXPECT_EQ(file.close(buffer.handle), EINVAL);
    EXPECT_EQ(buffer.first(4096), all(4096, 3));
}

TEST_P(Ioctls, OneFileCannotReachAnothersBuffer) {
    RawFile other(subject.open());
    const uint32_t stream = file.stream();
    const uint32_t own = file.create(64);
    other.create(64);
    other.create(64);
    const auto foreign = other.buffer(7);

    EXPECT_EQ(file.map(other.offset_of(foreign.handle), 64), EACCES);
    EXPECT_EQ(file.submit(stream, {foreign.handle, own}), ENOENT);
    EXPECT_EQ(file.close(foreign.handle), EINVAL);
}

TEST_P(Ioctls, AStreamThatLacksItsStopOrIsCutInsideACommandIsRefused) {
    const std::vector<std::byte> commands = stream_of({Copy{}});
    EXPECT_EQ(file.try_stream(ConstBytes(commands).first(commands.size() - 4)), EINVAL);
    EXPECT_EQ(file.reason().empty(), is_linux());
    EXPECT_EQ(file.try_stream(ConstBytes(commands).first(8)), EINVAL);
}

TEST_P(Ioctls, AJobCopiesExactlyWhatItsStreamSaidWhenItWasValidated) {
    std::vector<std::byte> commands = stream_of({{.bytes = 32, .to_offset = 16}});
    const uint32_t stream = file.stream(commands);
    std::ranges::fill(commands, std::byte{0xff});
    const auto from = file.buffer(1);
    const auto to = file.buffer(2);

    ASSERT_EQ(file.submit(stream, {from.handle, to.handle}), 0) << file.reason();
    ASSERT_EQ(file.wait(to.handle), 0);
    EXPECT_EQ(file.reason(), "");
    std::vector<int> expected = all(4096, 2);
    std::fill_n(expected.begin() + 16, 32, 1);
    EXPECT_EQ(to.first(4096), expected);
}

TEST_P(Ioctls, AllEightRegionsCanBeBuffers) {
    std::array<uint32_t, kRegions> handles{};
    RawFile::Buffer last;
    for (uint32_t region = 0; region < kRegions; ++region) {
        last = file.buffer(region == 0 ? 9 : 0);
        handles[region] = last.handle;
    }
    ASSERT_EQ(file.submit(file.stream(stream_of({{0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, 5}, {5, 6}, {6, 7}})), handles),
              0);
    ASSERT_EQ(file.wait(last.handle), 0);
    EXPECT_EQ(last.first(64), all(64, 9));
}

TEST_P(Ioctls, AJobsRegionsMustBeExactlyThoseThatItsStreamUses) {
    const uint32_t stream = file.stream();
    const uint32_t from = file.create(64);
    const uint32_t to = file.create(64);
    EXPECT_TRUE(is_refused(file.submit(stream, {from}), ENOENT, "region 1"));
    EXPECT_TRUE(is_refused(file.submit(stream, {from, to, 0, file.create(64)}), EINVAL, "region 3"));
    EXPECT_TRUE(is_refused(file.submit(stream, {from, from}), EALREADY, "two regions"));
}

TEST_P(Ioctls, AStreamIsNoRegionAndABufferIsNoStream) {
    const uint32_t stream = file.stream();
    const uint32_t buffer = file.create(64);
    EXPECT_TRUE(is_refused(file.submit(stream, {buffer, stream}), EINVAL, "is a stream"));
    EXPECT_TRUE(is_refused(file.submit(stream, {stream, buffer}), EINVAL, "is a stream"));
    EXPECT_TRUE(is_refused(file.submit(buffer, {}), EINVAL, "is a buffer"));
}

TEST_P(Ioctls, ABufferMustHoldAllThatTheStreamReaches) {
    const std::array<uint32_t, kRegions> regions{file.create(kPage), file.create(kPage)};
    const auto ending_at = [&](uint64_t end) { return file.stream(stream_of({{.bytes = 16, .to_offset = end - 16}})); };
    EXPECT_TRUE(is_refused(file.submit(ending_at(kPage + 16), regions), EOVERFLOW, "region 1"));
    EXPECT_TRUE(is_refused(file.submit(ending_at((uint64_t{1} << 32) + 16), regions), EOVERFLOW, "region 1"));
    EXPECT_EQ(file.submit(ending_at(kPage), regions), 0);
    EXPECT_EQ(file.wait(regions[1]), 0);
}

TEST_P(Ioctls, AJobCannotAskForMoreSramThanThereIs) {
    const uint32_t too_much = file.info().sram_size + 1;
    EXPECT_TRUE(is_refused(file.submit(file.stream(), {file.create(64), file.create(64)}, too_much), EINVAL, "SRAM"));
}

TEST_P(SramIoctls, F13AJobMustAskForAllTheSramThatItsStreamUses) {
    const uint32_t stream = file.stream(stream_of({{0, kSramRegion}, {kSramRegion, 1}}));
    const auto from = file.buffer(6);
    const auto to = file.buffer();
    EXPECT_TRUE(is_refused(file.submit(stream, {from.handle, to.handle}, 0), EINVAL, "64 bytes of SRAM"));
    EXPECT_TRUE(is_refused(file.submit(stream, {from.handle, to.handle}, 63), EINVAL, "64 bytes of SRAM"));
    EXPECT_TRUE(is_refused(file.submit(stream, {from.handle, to.handle, file.create(64)}, 64), EINVAL, "both"));

    ASSERT_EQ(file.submit(stream, {from.handle, to.handle}, 64), 0);
    ASSERT_EQ(file.wait(to.handle), 0);
    EXPECT_EQ(to.first(64), all(64, 6));
}

TEST_P(Ioctls, ABufferThatNoJobWritesIsReadyEvenForATimeInThePast) {
    const uint32_t handle = file.create(64);
    for (const int64_t time : {int64_t{0}, int64_t{1}, int64_t{-1}, INT64_MAX}) {
        EXPECT_EQ(file.ioctl(abi::kBoWait, abi::BoWait{.handle = handle, .timeout_ns = time}), 0);
    }
    EXPECT_EQ(file.wait(file.stream()), 0);
    EXPECT_EQ(file.submit_all({}), 0);
}

TEST_P(Ioctls, JobsThatShareBuffersRunInTheOrderOfTheirSubmission) {
    const uint32_t stream = file.stream();
    const auto first = file.buffer(1);
    const auto second = file.buffer(2);
    const uint32_t spare = file.create(64);
    // An odd number of swaps, in which each job reads what another wrote, or overwrites what another read.
    std::vector<abi::Job> jobs;
    for (int swap = 0; swap < 7; ++swap) {
        jobs.push_back({stream, 0, {first.handle, spare}});
        jobs.push_back({stream, 0, {second.handle, first.handle}});
        jobs.push_back({stream, 0, {spare, second.handle}});
    }
    ASSERT_EQ(file.submit_all(jobs), 0);
    ASSERT_EQ(file.wait(second.handle), 0);
    EXPECT_EQ(first.first(64), all(64, 2));
    EXPECT_EQ(second.first(64), all(64, 1));
}

TEST_P(Ioctls, JobsBeforeARefusedOneRunAndThoseAfterItDoNot) {
    const uint32_t stream = file.stream();
    const auto from = file.buffer(4);
    const auto before = file.buffer();
    const auto after = file.buffer();
    EXPECT_EQ(file.submit_all({{stream, 0, {from.handle, before.handle}},
                               {kNoSuchHandle, 0, {}},
                               {stream, 0, {from.handle, after.handle}}}),
              ENOENT);
    ASSERT_EQ(file.wait(before.handle), 0);
    ASSERT_EQ(file.wait(after.handle), 0);
    EXPECT_EQ(before.first(64), all(64, 4));
    EXPECT_EQ(after.first(64), all(64, 0));
}

TEST_P(Ioctls, F14RefusedJobsLeaveTheirBuffersAndTheirStreamAlive) {
    const uint32_t stream = file.stream();
    const auto from = file.buffer(8);
    const auto to = file.buffer();
    for (int attempt = 0; attempt < 50; ++attempt) {
        ASSERT_EQ(file.submit(stream, {from.handle, kNoSuchHandle}), ENOENT);
        ASSERT_EQ(file.submit(stream, {from.handle, stream}), EINVAL);
    }
    ASSERT_EQ(file.submit(stream, {from.handle, to.handle}), 0);
    ASSERT_EQ(file.close(stream), 0);
    ASSERT_EQ(file.close(from.handle), 0);
    ASSERT_EQ(file.wait(to.handle), 0);
    EXPECT_EQ(to.first(64), all(64, 8));
}

TEST_P(Ioctls, FilesOnSeveralThreadsEachGetTheirOwnResults) {
    std::array<int, 4> exact{};
    {
        std::vector<std::jthread> threads;
        threads.reserve(exact.size());
        for (int index = 0; index < 4; ++index) {
            threads.emplace_back([&, index] {
                RawFile own(subject.open());
                const uint32_t stream = own.stream();
                for (int value = 1 + 10 * index; value <= 10 + 10 * index; ++value) {
                    const auto to = own.buffer();
                    const bool ran = own.submit(stream, {own.buffer(value).handle, to.handle}) == 0;
                    exact[index] += ran && own.wait(to.handle) == 0 && to.first(64) == all(64, value) ? 1 : 0;
                }
            });
        }
    }
    EXPECT_EQ(exact, (std::array{10, 10, 10, 10}));
}

TEST_P(Ioctls, StricterThereIsNoPerfmonAndTheQuerysSizeSaysSo) {
    abi::DevQuery query;
    ASSERT_EQ(file.ioctl(abi::kDevQuery, query), 0);
    EXPECT_EQ(query.size, is_linux() ? sizeof(abi::NpuInfo) : abi::kNpuInfoBytesWithoutPerfmon);
    // Linux ignores a perfmon that does not exist.
    EXPECT_EQ(file.ioctl(abi::kSubmit, abi::Submit{.perfmon_id = 77}), is_linux() ? 0 : EINVAL);
    if (!is_linux()) {
        for (const unsigned long request : {0xc0186446, 0xc0086447, 0xc0106448, 0xc0086449}) {
            EXPECT_EQ(file.ioctl(request, std::array<uint64_t, 3>{}), EINVAL);
        }
    }
}

TEST_P(Ioctls, StricterAnUnknownCommandIsRefused) {
    const std::vector<std::byte> commands = Writer().set(static_cast<Code>(0x3ff), 0).stop().bytes();
    EXPECT_EQ(file.try_stream(commands), is_linux() ? 0 : EINVAL);
}

TEST_P(Ioctls, StricterO13AStreamCannotBeExportedAsADmaBuf) {
    struct PrimeHandle {
        uint32_t handle;
        uint32_t flags;
        int32_t descriptor;
    };
    PrimeHandle request{file.stream(), 0, -1};
    EXPECT_EQ(file.ioctl(_IOWR(abi::kIoctlType, 0x2d, PrimeHandle), request), is_linux() ? 0 : EINVAL);
    EXPECT_EQ(request.descriptor >= 0, is_linux());
    if (request.descriptor >= 0) {
        close(request.descriptor);
    }
}

TEST_P(SramIoctls, StricterO14SramIsClearedBetweenFiles) {
    if (is_linux()) {
        GTEST_SKIP() << "Linux clears it only if the NPU happens to be suspended between the two jobs";
    }
    RawFile other(subject.open());
    const auto echo = other.buffer();
    const uint32_t store = other.stream(stream_of({{0, kSramRegion}, {kSramRegion, 1}}));
    const uint32_t load = file.stream(stream_of({{kSramRegion, 1}}));
    const auto seen = file.buffer(1);

    ASSERT_EQ(other.submit(store, {other.buffer(7).handle, echo.handle}, 64), 0);
    ASSERT_EQ(other.wait(echo.handle), 0);
    ASSERT_EQ(file.submit(load, {0, seen.handle}, 64), 0);
    ASSERT_EQ(file.wait(seen.handle), 0);
    EXPECT_EQ(echo.first(64), all(64, 7));
    EXPECT_EQ(seen.first(64), all(64, 0));
}

}  // namespace
}  // namespace npu::ethosu::test
