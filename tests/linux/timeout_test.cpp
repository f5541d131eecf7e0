// Runs in the guest: a job that hangs the NPU, which Linux's driver reports as a success.
#include "targets/ethosu/driver/abi.h"
#include "unit/ethosu/sharing_rig.h"

namespace npu::ethosu::sharing {
namespace {

/// Linux's first Ethos-U, which notes what each BO_WAIT returns.
class WatchedPort final : public Port {
public:
    explicit WatchedPort(std::vector<int>& waits) : waits_(waits) {}

    int ioctl(unsigned long request, void* argument, std::string* reason) override {
        const int error = port_->ioctl(request, argument, reason);
        if (request == abi::kBoWait) {
            waits_.push_back(error);
        }
        return error;
    }

    int map(uint64_t offset, uint64_t size, std::byte** address) override { return port_->map(offset, size, address); }

private:
    std::vector<int>& waits_;
    std::unique_ptr<Port> port_ = open_kernel_port(0);
};

TEST(Linux, ReportsSuccessForAJobThatTimedOutAndOurClientDoesNot) {
    // Linux wants scales for any pooling that has no global scale, though this one reads none.
    Writer endless;
    endless.set(Code::ScaleRegion, kInput).address(Code::ScaleBase, 0).address(Code::ScaleLength, kDepth);
    pool(endless, kOutput, UINT16_MAX, UINT16_MAX, 0, 0).stop();

    std::vector<int> waits;
    Client client(std::make_unique<WatchedPort>(waits), "ETHOSU0", kPatience);
    const SharedBuffer input(client, kRowBytes);
    const SharedBuffer output(client, kRowBytes);
    const Regions regions{&input, &output};
    EXPECT_THAT(failure_of([&] { client.run(Stream(client, endless.bytes()), regions); }),
                testing::HasSubstr("the job did not finish, though the driver reports no error"));
    EXPECT_THAT(waits, testing::ElementsAre(0));

    std::ranges::fill(input.bytes(), std::byte{7});
    client.run(Stream(client, copying(kInput, kOutput, kRowBytes)), regions);
    EXPECT_TRUE(std::ranges::equal(output.bytes(), input.bytes())) << "the NPU did not recover";
}

}  // namespace
}  // namespace npu::ethosu::sharing
