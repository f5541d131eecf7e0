// How ET0@sysemu handles its child process, with a script in the place of the vendor's simulator.
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <iterator>

#include "unit/et/card/rig.h"

namespace npu::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

ptrdiff_t open_descriptors() {
    return std::distance(fs::directory_iterator("/proc/self/fd"), {});
}

class FakeSysemu : public testing::Test {
protected:
    void TearDown() override {
        EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child is left";
        EXPECT_EQ(open_descriptors(), descriptors);
    }

    Bench open(const std::string& behaviour) {
        fs::create_symlink(FAKE_SYSEMU, folder.path / behaviour);
        mkfifo((folder.path / "started").c_str(), 0600);
        mkfifo((folder.path / "resume").c_str(), 0600);
        settings.et_sysemu = folder.path / behaviour;
        return Bench(et::open_card({"ET", 0, {}, "sysemu"}, settings));
    }

    [[nodiscard]] std::vector<std::string> words_in(const std::string& name) const {
        std::ifstream file(folder.path / name);
        return {std::istream_iterator<std::string>(file), {}};
    }
    void await_child() const { std::ignore = words_in("started"); }

    ScratchFolder folder;
    Settings settings;
    ptrdiff_t descriptors = open_descriptors();
};

TEST_F(FakeSysemu, MustBeNamedAndExecutable) {
    const auto obstacle = [&] {
        return error_of([&] { std::ignore = et::open_card({"ET", 0, {}, "sysemu"}, settings); });
    };
    EXPECT_THAT(obstacle(), HasSubstr("needs the path of the vendor's sys_emu in GGML_NPU_ET_SYSEMU"));
    folder.add("plain");
    for (const char* name : {"absent", "plain", "."}) {
        settings.et_sysemu = folder.path / name;
        EXPECT_THAT(obstacle(), AllOf(HasSubstr("GGML_NPU_ET_SYSEMU"), HasSubstr("no executable file")));
    }
}

TEST_F(FakeSysemu, RunsWithEveryCheckerAndTheErratumsOnlyIfAsked) {
    EXPECT_TRUE(open("well").launch(Kernel::Report, 0, 0b101).ok);
    EXPECT_THAT(words_in("options"), AllOf(IsSupersetOf({"0x5", "-mem_check", "-l1_scp_check", "-l2_scp_check",
                                                         "-flb_check", "-tstore_check", "-Werror=tensors"}),
                                           Not(Contains("-vpurf_check"))));
    settings = parse_settings({"GGML_NPU_ET_VPURF_CHECK=1"});
    EXPECT_TRUE(open("again").launch(Kernel::Report).ok);
    EXPECT_THAT(words_in("options"), Contains("-vpurf_check"));
}

TEST_F(FakeSysemu, GetsAndGivesBackOnlyTheMemoryThatIsKept) {
    const Bench bench = open("well");
    const uint64_t scratch = bench.card->allocate(1 << 20, et::Contents::Scratch);
    const uint64_t released = bench.card->allocate(1 << 20);
    const uint64_t kept = bench.card->allocate(1 << 20);
    bench.card->release(released);
    for (const uint64_t address : {scratch, released, kept}) {
        bench.card->write(address + 999'999, Message(1, std::byte{1}));
    }
    ASSERT_TRUE(bench.launch(Kernel::Report).ok);
    for (const uint64_t address : {scratch, released, kept}) {
        Message byte(1);
        bench.card->read(address + 999'999, byte);
        EXPECT_EQ(byte[0], address == kept ? std::byte{2} : std::byte{1});
    }
}

TEST_F(FakeSysemu, DoesNotUndoWhatTheHostWritesDuringALaunch) {
    const Bench bench = open("pausing");
    bench.card->write(bench.data, Message(1, std::byte{1}));
    auto launch = bench.start(Kernel::Report);
    await_child();
    bench.card->write(bench.data + 1, Message(1, std::byte{7}));
    folder.add("resume", "\n");
    EXPECT_TRUE(launch.get().ok);
    EXPECT_EQ(bench.word(0), 0x0702U);
}

TEST_F(FakeSysemu, FailsTheLaunchAndSaysHowItEnded) {
    EXPECT_THAT(open("objecting").launch(Kernel::Report).message,
                HasSubstr("[checker] line 5 is stale; after WARN EMU: 0x40 reads it;"));
    EXPECT_THAT(open("crash").launch(Kernel::Report).message, HasSubstr("died of signal 9"));
    EXPECT_THAT(open("confused").launch(Kernel::Report).message,
                AllOf(HasSubstr("status 3"), HasSubstr("unknown option -flb_check")));
    EXPECT_THAT(open("silent").launch(Kernel::Report).message, HasSubstr("before it had run the launch to its end"));

    const Bench bench = open("vanishing");
    fs::remove(folder.path / "vanishing");
    EXPECT_THAT(bench.launch(Kernel::Report).message, AllOf(HasSubstr("can't start"), HasSubstr("No such file")));
}

TEST_F(FakeSysemu, IsKilledByAnAbort) {
    const Bench bench = open("endless");
    auto launch = bench.start(Kernel::Report);
    await_child();
    EXPECT_TRUE(bench.card->abort());
    EXPECT_EQ(launch.get().message, "the launch was aborted");
}

TEST_F(FakeSysemu, WorksInAHostThatIgnoresItsChildren) {
    const auto previous = std::signal(SIGCHLD, SIG_IGN);
    const et::LaunchReport report = open("well").launch(Kernel::Report);
    std::signal(SIGCHLD, previous);
    EXPECT_TRUE(report.ok) << report.message;
}

}  // namespace
}  // namespace npu::test
