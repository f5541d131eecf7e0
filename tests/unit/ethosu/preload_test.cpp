// The preload library, under a program that knows only /dev/accel.
#include "unit/ethosu/sharing_rig.h"

namespace npu::ethosu::sharing {
namespace {

using npu::test::read_file;
using npu::test::write_file;

class Preloaded : public testing::Test, protected Service {
protected:
    /// Runs a part of accel_user.cpp, with the test's folder as its own, and returns its status.
    int run(const char* part) {
        const std::string preload = fmt::format("LD_PRELOAD={}", PRELOAD_LIBRARY);
        const std::string setting = "GGML_NPU_ETHOSU_SOCKET=" + socket;
        // AddressSanitizer would refuse to come second.
        const std::array<const char*, 4> environment{preload.c_str(), setting.c_str(),
                                                     "ASAN_OPTIONS=verify_asan_link_order=0", nullptr};
        Child program([&] {
            return chdir(folder.path.c_str()) + execle(ACCEL_USER, ACCEL_USER, part, nullptr, environment.data());
        });
        start();
        return program.wait();
    }
};

TEST_F(Preloaded, TeflonsSequenceOfCallsRunsAJob) {
    Data input(uint64_t{2} * kRowBytes);
    fill(input, 1);
    write_file(folder.path / "stream", pooling());
    write_file(folder.path / "input", input);
    ASSERT_EQ(run("teflon"), 0);
    const std::string output = read_file(folder.path / "output");
    EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(output)), pooled(input)));
}

TEST_F(Preloaded, EveryWayToOpenAndCopyADescriptorLeadsToTheSameFile) {
    EXPECT_EQ(run("descriptors"), 0);
}
TEST_F(Preloaded, AParentAndItsChildUseOneFileAtTheSameTime) {
    EXPECT_EQ(run("fork"), 0);
}
TEST_F(Preloaded, ADescriptorLastsThroughAnExec) {
    EXPECT_EQ(run("exec"), 0);
}
TEST_F(Preloaded, BadPointersGiveEfault) {
    EXPECT_EQ(run("pointers"), 0);
}
TEST_F(Preloaded, OtherFilesPassThrough) {
    EXPECT_EQ(run("others"), 0);
}

}  // namespace
}  // namespace npu::ethosu::sharing
