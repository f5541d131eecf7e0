// The client, and its port to Linux's driver.
#include <map>

#include "unit/ethosu/sharing_rig.h"

namespace {

bool is_next_call_interrupted = false;

}  // namespace

/// The linker sends this program's ioctls here. A file plays a node whose driver's name is the file's text, and every
/// other call to it is interrupted.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int __real_ioctl(int descriptor, unsigned long request, void* argument);
extern "C" int __wrap_ioctl(int descriptor, unsigned long request, void* argument) {
    if (request != npu::ethosu::abi::kVersion) {
        return __real_ioctl(descriptor, request, argument);
    }
    if (std::exchange(is_next_call_interrupted, !is_next_call_interrupted)) {
        errno = EINTR;
        return -1;
    }
    auto& version = *static_cast<npu::ethosu::abi::Version*>(argument);
    const size_t room = std::exchange(version.name_length, lseek(descriptor, 0, SEEK_END));
    return pread(descriptor, version.name, room, 0) < 0 ? -1 : 0;
}
// NOLINTEND(readability-identifier-naming)

namespace npu::ethosu::sharing {
namespace {

using npu::test::read_file;
using testing::AllOf;
using testing::HasSubstr;

constexpr uid_t kNobody = 65534;

// The kernel's port.

TEST(KernelPort, IsTheNthNodeWhoseDriverIsEthosu) {
    const ScratchFolder folder;
    const std::map<std::string, std::string> nodes{
        {"accel0", "rocket"}, {"accel1", "ethosu"}, {"accel2", "ethosu2"}, {"accel3", "ethos"}, {"accel10", "ethosu"}};
    for (const auto& [name, driver] : nodes) {
        folder.add(name, driver);
    }
    EXPECT_EQ(count_kernel_devices(folder.path), 2);

    std::byte* address = nullptr;
    ASSERT_EQ(open_kernel_port(1, folder.path)->map(0, 1, &address), 0);
    *address = std::byte{'E'};
    munmap(address, 1);
    EXPECT_EQ(read_file(folder.path / "accel10"), "Ethosu");
    EXPECT_THAT(failure_of([&] { open_kernel_port(1, folder.path); }), HasSubstr("is ETHOSU0"));
}

TEST(KernelPort, SaysWhatToDoWithoutADeviceOrWithoutPermission) {
    const ScratchFolder folder;
    EXPECT_THAT(failure_of([&] { open_kernel_port(0, folder.path / "missing"); }), HasSubstr("load Linux's ethosu"));

    folder.add("accel0", "ethosu");
    chmod((folder.path / "accel0").c_str(), 0);
    Child user([&] {
        const bool is_unprivileged = getuid() != 0 || setuid(kNobody) == 0;
        const std::string failure = failure_of([&] { open_kernel_port(0, folder.path); });
        return is_unprivileged && failure.find("Permission denied; join the group") != std::string::npos ? 0 : 1;
    });
    EXPECT_EQ(user.wait(), 0);
}

// The client.

/// Like Linux's driver, it gives no reasons. It also counts more of a region than a stream touches.
class TerseDriver final : public Port {
public:
    explicit TerseDriver(uint64_t least_bytes = 0) : least_bytes_(least_bytes) {}

    int ioctl(unsigned long request, void* argument, std::string* /*reason*/) override {
        if (request == abi::kSubmit) {
            const auto& job = *abi::to_pointer<abi::Job>(static_cast<abi::Submit*>(argument)->jobs);
            if (sizes_[job.region_bo_handles[kOutput]] < least_bytes_) {
                ++overflows;
                return EOVERFLOW;
            }
            if (refuses_all || (job.sram_size != 0 && finds_sram_too_small)) {
                ++invalid_jobs;
                return EINVAL;
            }
            last_sram_size = job.sram_size;
        }
        const int error = file_->ioctl(request, argument, nullptr);
        if (request == abi::kBoCreate) {
            sizes_[static_cast<abi::BoCreate*>(argument)->handle] = static_cast<abi::BoCreate*>(argument)->size;
        }
        wait_result = request == abi::kBoWait ? error : wait_result;
        return error;
    }
    int map(uint64_t offset, uint64_t size, std::byte** address) override { return file_->map(offset, size, address); }

    [[nodiscard]] size_t buffers_made() const { return sizes_.size(); }

    bool finds_sram_too_small = false;
    bool refuses_all = false;

    int wait_result = -1;
    int overflows = 0;
    int invalid_jobs = 0;
    uint32_t last_sram_size = 0;

private:
    std::unique_ptr<Port> file_ = Driver(std::make_unique<SpiedBoard>()).open();
    uint64_t least_bytes_;
    std::map<uint32_t, uint64_t> sizes_;
};

TEST(Client, ReportsFailureWhereTheDriverReportsSuccessAfterATimeout) {
    Tenant tenant(std::make_unique<TerseDriver>());
    ASSERT_TRUE(tenant.pools_exactly(1));  // which leaves an old proof in the buffer
    EXPECT_THAT(tenant.hang(Mark::TimeOut), HasSubstr("ETHOSU0@test: the job did not finish, though the driver"));
    EXPECT_EQ(dynamic_cast<TerseDriver&>(tenant.port).wait_result, 0);
    EXPECT_TRUE(tenant.pools_exactly(2));
}

TEST(Client, WaitsForABoundedTime) {
    Tenant tenant(std::make_unique<TerseDriver>(), 20ms);
    EXPECT_THAT(tenant.hang(Mark::Linger), HasSubstr("the job did not finish in 20 ms"));
}

TEST(Client, UsesLargerBuffersWhereTheDriverCountsMoreThanTheStreamTouches) {
    const auto size = static_cast<uint32_t>(page_bytes());
    auto owned = std::make_unique<TerseDriver>(size + 1);
    const TerseDriver& driver = *owned;
    Client client(std::move(owned), "ETHOSU0");
    const SharedBuffer from(client, size);
    const SharedBuffer to(client, size);
    fill(from.bytes(), 1);
    client.run(Stream(client, copying(kInput, kOutput, size)), {&from, &to});
    EXPECT_EQ(driver.overflows, 1);
    EXPECT_TRUE(std::ranges::equal(to.bytes(), from.bytes()));
}

TEST(Client, KeepsItsLargerBuffersAndTheSramForLaterRuns) {
    Tenant tenant(std::make_unique<TerseDriver>(page_bytes() + 1));
    const auto& driver = dynamic_cast<TerseDriver&>(tenant.port);
    const uint64_t size = page_bytes();
    const Stream stream(tenant.client, test::stream_of({{kInput, kSramRegion, size}, {kSramRegion, kOutput, size}}));
    const SharedBuffer from(tenant.client, size);
    const SharedBuffer to(tenant.client, size);
    tenant.client.run(stream, {&from, &to});
    const size_t made = driver.buffers_made();

    fill(from.bytes(), 1);
    tenant.client.run(stream, {&from, &to});
    EXPECT_TRUE(std::ranges::equal(to.bytes(), from.bytes()));
    EXPECT_EQ(driver.buffers_made(), made);
    EXPECT_EQ(driver.overflows, 1);
    EXPECT_NE(driver.last_sram_size, 0);
    EXPECT_THAT(failure_of([&] { tenant.client.run(stream, {&from, &tenant.output}); }), HasSubstr("was given 256"));
}

TEST(Client, UsesABufferWhereTheDriverCountsMoreThanTheSramHolds) {
    Tenant tenant(std::make_unique<TerseDriver>());
    auto& driver = dynamic_cast<TerseDriver&>(tenant.port);
    driver.finds_sram_too_small = true;
    EXPECT_TRUE(tenant.pools_exactly(1));
    EXPECT_TRUE(tenant.pools_exactly(2));
    EXPECT_EQ(driver.invalid_jobs, 1);
}

TEST(Client, ReportsARefusalThatLargerBuffersDoNotCureAndKeepsTheSram) {
    Tenant tenant(std::make_unique<TerseDriver>());
    auto& driver = dynamic_cast<TerseDriver&>(tenant.port);
    driver.refuses_all = true;
    EXPECT_THAT(failure_of([&] { tenant.pools_exactly(1); }), HasSubstr("cannot submit a job: Invalid argument"));
    driver.refuses_all = false;
    EXPECT_TRUE(tenant.pools_exactly(2));
    EXPECT_NE(driver.last_sram_size, 0);

    Tenant greedy(std::make_unique<TerseDriver>(UINT64_MAX));
    EXPECT_THAT(failure_of([&] { greedy.pools_exactly(1); }), HasSubstr("too small, even at 4 times"));
}

TEST(Client, ChecksRegionsBeforeItSubmitsAndIgnoresThoseThatAreUnused) {
    Tenant tenant(std::make_unique<TerseDriver>());
    Tenant other(std::make_unique<TerseDriver>());
    const auto failure_with = [&](const Stream& stream, const Regions& regions) {
        return failure_of([&] { tenant.client.run(stream, regions); });
    };
    const SharedBuffer small(tenant.client, kRowBytes - 1);
    EXPECT_THAT(failure_with(tenant.stream, {&tenant.input, &small}),
                HasSubstr("256 bytes in region 1, which was given 255"));
    EXPECT_THAT(failure_with(tenant.stream, {&tenant.input}), HasSubstr("region 1, which was given no buffer"));
    EXPECT_THAT(failure_with(tenant.stream, {&tenant.input, &other.output}), HasSubstr("another client"));
    EXPECT_THAT(failure_with(other.stream, {&tenant.input, &tenant.output}), HasSubstr("another client"));
    const SharedBuffer large(tenant.client, 1 << 20);
    EXPECT_THAT(failure_with(Stream(tenant.client, copying(kInput, kSramRegion, 1 << 20)), {&large}),
                HasSubstr("1048576 bytes of SRAM, and the NPU has 98304"));
    EXPECT_EQ(
        failure_with(tenant.stream, {&tenant.input, &tenant.output, &large, &small, &small, &small, &small, &small}),
        "no failure");

    Writer greedy;
    for (uint32_t region = 1; region < kRegions; ++region) {
        append(greedy, {kInput, region, kDepth});
    }
    EXPECT_THAT(failure_of([&] { Stream(tenant.client, greedy.stop().bytes()); }), HasSubstr("uses all 8 regions"));
}

TEST(Client, OfTheSimulatorFailsAndClosesInAForkedChildAndGoesOnInTheParent) {
    std::optional<Tenant> tenant(std::in_place, open_simulated_port({}));
    Tenant& inherited = *tenant;
    ASSERT_TRUE(inherited.pools_exactly(1));
    Child child([&] {
        alarm(kPatience.count());
        std::byte* address = nullptr;
        const bool is_refused = inherited.port.map(0, 1, &address) == ENODEV &&
                                failure_of([&] { inherited.pools_exactly(2); }).ends_with("after the fork");
        tenant.reset();
        return is_refused ? 0 : 1;
    });
    EXPECT_EQ(child.wait(), 0);
    EXPECT_TRUE(inherited.pools_exactly(3));
}

TEST(Client, IsOpenedByNameOrByTheSettings) {
    const ScratchFolder folder;
    Settings settings;
    settings.devices = "HOST0, ethosu0@sim";
    settings.ethosu_socket = folder.path / "socket";
    EXPECT_EQ(open_client("", settings)->name(), "ETHOSU0@sim");
    EXPECT_THAT(
        failure_of([&] { open_client("ETHOSU0@server", settings); }),
        AllOf(HasSubstr("ETHOSU0@server: "), HasSubstr(settings.ethosu_socket), HasSubstr("start npuctl serve")));
    for (const char* name : {"HOST0", "ETHOSU", "ETHOSU1@server", "ETHOSU0:1@sim", "ETHOSU0@ttsim"}) {
        EXPECT_THAT(failure_of([&] { open_client(name, settings); }), HasSubstr("is no Ethos-U"));
    }
}

}  // namespace
}  // namespace npu::ethosu::sharing
