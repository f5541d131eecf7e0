// The parts of `npuctl run` that read what users and files give them.
#include <elf.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "cli/run/bundles.h"
#include "cli/run/connection.h"
#include "cli/run/summary.h"
#include "runtime/subcommand.h"
#include "runtime/text.h"
#include "support/files.h"
#include "support/property.h"

namespace npu::cli {
namespace {

using test::below;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// Any bytes but 0, and mostly those of `special`.
std::string random_text(std::string_view special) {
    std::string text(below(12), ' ');
    for (char& letter : text) {
        letter = below(4) == 0 ? static_cast<char>(1 + below(255)) : special[below(special.size())];
    }
    return text;
}

TEST(Quoting, AShellReadsBackAnyWords) {
    test::for_all(100, [] {
        Words words(1 + below(20));
        std::string wanted;
        for (std::string& word : words) {
            word = random_text(" \t\n'\"\\$`!*?~#&|;<>(){}[]=%-");
            wanted += word + '\0';
        }
        RC_ASSERT(converse({{"sh", "-c", R"(printf '%s\0' )" + shell_words(words)}}).output == wanted);
    });
}

TEST(RemainingWords, StartAfterTheDashesOrAtTheFirstWordThatIsNoOption) {
    using Kind = Parameter::Kind;
    const Subcommand command = {
        "run", "", {{Kind::Remaining, "REST", ""}, {Kind::Option, "--name", ""}, {Kind::Flag, "--flag", ""}}, nullptr};
    test::for_all(200, [&] {
        auto words = test::one_of<Words>({{}, {"--flag"}, {"--name", "--"}, {"--name=a", "--name", "b", "--flag"}});
        const size_t own = words.size();
        Words rest(below(5));
        std::ranges::generate(rest, [] { return test::one_of<std::string>({"--", "--name", "", "[a,b]", "x"}); });
        if (below(2) == 0) {
            words.emplace_back("--");
        } else {
            rest.insert(rest.begin(), "program");
        }
        words.insert(words.end(), rest.begin(), rest.end());
        Arguments arguments;
        RC_ASSERT(take_remaining(command, words, arguments) == own);
        RC_ASSERT(arguments.all("REST") == rest);
    });
}

TEST(Address, HasAUserAHostAndAPortOrASerial) {
    const auto parts = [](std::string_view target) {
        const Address address = Address::parse(target);
        return fmt::format("{} {} {}", address.is_adb ? "adb" : "ssh", address.name, address.port.value_or(0));
    };
    EXPECT_EQ(parts("ssh:board"), "ssh board 0");
    EXPECT_EQ(parts("ssh://me@work@board:2222"), "ssh me@work@board 2222");
    EXPECT_EQ(parts("ssh:me@::1"), "ssh me@::1 0");
    EXPECT_EQ(parts("ssh:me@[::1]:22"), "ssh me@::1 22");
    EXPECT_EQ(parts("adb:phone:5555"), "adb phone:5555 0");
    EXPECT_EQ(parts("adb"), "adb  0");
    for (const char* target : {"", "board", "ssh:", "ssh:me@", "ssh:@board", "ssh:a:0", "ssh:a:65536", "ssh:-v"}) {
        EXPECT_THROW(Address::parse(target), UsageError) << target;
    }
}

TEST(Address, IsRefusedOrNamesAHostThatSshTakesForNoOption) {
    test::for_all(2000, [] {
        try {
            const Address address = Address::parse("ssh:" + random_text("ab@:[]-/12"));
            RC_ASSERT(!address.name.empty() && !address.name.starts_with('-') && !address.name.ends_with('@'));
            RC_ASSERT(address.port.value_or(1) - 1 < UINT16_MAX);
        } catch (const UsageError& error) {
            RC_ASSERT(std::string_view(error.what()).starts_with("--target is"));
        }
    });
}

TEST(ElfFile, GivesItsMachineAndItsNeedsAndSurvivesAnyDamage) {
    const std::string whole = test::read_file("/bin/sh");
    const auto read = [](const std::string& bytes) {
        std::istringstream stream(bytes);
        return read_elf(stream);
    };
    const Elf sound = read(whole).value_or(Elf{});
    EXPECT_TRUE(sound.has_interpreter);
    EXPECT_THAT(sound.needed, Contains("libc.so.6"));
    EXPECT_EQ(sound.machine, read_elf(fs::path("/proc/self/exe")).value_or(Elf{}).machine);
    test::for_all(300, [&] {
        std::string bytes = whole.substr(0, below(whole.size()));
        RC_ASSERT(read(bytes).value_or(sound).needed == sound.needed);
        bytes = whole;
        for (int change = 0; change < 20; ++change) {
            bytes[EI_NIDENT + 4 + below(1000)] = static_cast<char>(below(256));
        }
        RC_ASSERT(read(bytes).value_or(sound).machine == sound.machine);
    });
}

TEST(ElfFile, RunsOnlyOnItsOwnKindOfKernelOrOnAnUnknownOne) {
    EXPECT_TRUE(can_run("aarch64", EM_AARCH64));
    EXPECT_FALSE(can_run("aarch64", EM_X86_64));
    EXPECT_FALSE(can_run("armv7l", EM_AARCH64));
    EXPECT_TRUE(can_run("loongarch64", EM_X86_64));
}

TEST(Arguments, OnlyThoseThatNameFilesAreReplaced) {
    const test::ScratchFolder folder;
    for (const char* name : {"a.bin", "b.bin", "c,d.bin", "10", "model"}) {
        folder.add(name);
    }
    fs::resize_file(folder.path / "model", uintmax_t{1} << 20);
    const fs::path earlier = fs::current_path();
    fs::current_path(folder.path);
    Words words = {"a.bin",   "--model=./10", "a.bin,b.bin",  "c,d.bin",       "10",   "", ".",
                   "x=a.bin", "a.bin,e.bin",  "a.bin, b.bin", "/proc/cpuinfo", "model"};
    for (std::string& word : words) {
        word = replace_files(word, [](const fs::path& file) { return fmt::format("<{}>", file.string()); });
    }
    fs::current_path(earlier);
    EXPECT_THAT(words, ElementsAre("<a.bin>", "--model=<./10>", "<a.bin>,<b.bin>", "<c,d.bin>", "10", "", ".",
                                   "x=a.bin", "a.bin,e.bin", "a.bin, b.bin", "/proc/cpuinfo", "<model>"));
}

TEST(SplitModel, TravelsWholeOrNotAtAll) {
    const test::ScratchFolder folder;
    folder.add("m-00001-of-00003.gguf");
    folder.add("m-00002-of-00003.gguf");
    EXPECT_THROW(data_bundle(folder.path / "m-00001-of-00003.gguf"), Error);
    folder.add("m-00003-of-00003.gguf");
    const Bundle bundle = data_bundle(folder.path / "m-00001-of-00003.gguf");
    ASSERT_EQ(bundle.files.size(), 3U);
    EXPECT_EQ(bundle.files.back().name, "m-00003-of-00003.gguf");
}

constexpr std::string_view kStats = R"({"version": 1, "devices": [{"name": "ET0", "runs_on": "sim", "submissions": 2,
    "faults": 1, "ops": {"ADD": 1, "MUL_MAT": 1200}, "fallback_ops": {"SIN": 3}, "refused_ops": {"COS": 4}}]})";

TEST(Summary, SaysWhatRanWhereAndWhatDidNot) {
    EXPECT_THAT(split(summarise(kStats, {{"host"}}, {}), '\n'),
                ElementsAre("ET0 (runs on: sim) ran 1,201 ops in 2 submissions", "MUL_MAT 1,200, ADD 1",
                            HasSubstr("Jobs that failed: 1."),
                            "The model did not run whole: ET0 fell back to the CPU for SIN 3; ET0 refused COS 4; "
                            "a job failed."));
}

std::string verdict(const Launch& launch, int faults = 0) {
    constexpr std::string_view kStart = R"({"version": 1, "devices": [{"name": "ET0", "runs_on": "sim",
        "submissions": 2, "ops": {"ADD": 1}, "fallback_ops": {}, "refused_ops": {}, "faults": )";
    return split(summarise(fmt::format("{}{}}}]}}", kStart, faults), launch, {}), '\n').back();
}

TEST(Summary, CallsNoRunWholeThatFailedOrKeptLayersFromTheDevices) {
    EXPECT_THAT(verdict({{"host", "-ngl", "99"}, {}}), HasSubstr("The model ran whole"));
    EXPECT_EQ(verdict({{"host"}, {}}, 1), "The model did not run whole: a job failed.");
    EXPECT_THAT(verdict({{"host", "-ngl", "5"}, {}}), HasSubstr("what -ngl 5 leaves on the CPU is not counted"));
    EXPECT_THAT(verdict({{"host", "--cpu-moe"}, {}}), HasSubstr("what --cpu-moe leaves"));
    EXPECT_THAT(verdict({{"host"}, {{"LLAMA_ARG_N_GPU_LAYERS", "5"}}}), HasSubstr("_LAYERS=5 leaves"));
}

TEST(Summary, ClaimsNothingFromStatsThatAreCutOrOfAnotherVersion) {
    for (size_t size = 1; size < kStats.size(); ++size) {
        ASSERT_THAT(summarise(kStats.substr(0, size), {{"host"}}, {}), HasSubstr("Not known"));
    }
    EXPECT_THAT(summarise(R"({"version": 2, "devices": []})", {{"host"}}, {}), HasSubstr("another version"));
}

}  // namespace
}  // namespace npu::cli
