// Where the DSP library is written.
#include "targets/hexagon/transport/module.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>

#include "runtime/error.h"

namespace npu::test {
namespace {

namespace fs = std::filesystem;
using testing::StartsWith;

constexpr std::array<unsigned char, 3> kOne = {'o', 'n', 'e'}, kTwo = {'t', 'w', 'o'};

// NOLINTBEGIN(concurrency-mt-unsafe): no device is open
class ModuleFile : public testing::Test {
protected:
    void SetUp() override {
        fs::create_directories(root);
        set("XDG_CACHE_HOME", root / "cache");
        set("HOME", root);
        set("ADSP_LIBRARY_PATH", "/vendor");
        set("DSP_LIBRARY_PATH", "/board");
    }

    void TearDown() override {
        for (const auto& [name, value] : saved_) {
            value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
        }
        fs::remove_all(root);
    }

    void set(const char* name, const std::string& value) {
        const char* const old = std::getenv(name);
        saved_.emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
        setenv(name, value.c_str(), 1);
    }

    static std::string get(const char* name) {
        const char* const value = std::getenv(name);
        return value != nullptr ? value : "";
    }

    static std::string content(const fs::path& file) {
        std::string text;
        std::ifstream(file) >> text;
        return text;
    }

    const fs::path root = fs::temp_directory_path() / fmt::format("ggml-npu-module-{}", getpid());

private:
    std::map<std::string, std::optional<std::string>> saved_;
};
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(ModuleFile, EachBuildHasItsOwnInAPrivateFolderThatJoinsTheSearchPathOnce) {
    const fs::path one = hexagon::install_module(kOne);
    const fs::path two = hexagon::install_module(kTwo);
    EXPECT_EQ(content(one) + content(two), "onetwo");
    EXPECT_THAT(one.string(), StartsWith((root / "cache").string()));
    EXPECT_EQ(fs::status(one.parent_path()).permissions(), fs::perms::owner_all);
    EXPECT_EQ(std::distance(fs::directory_iterator(one.parent_path()), {}), 2);
    EXPECT_EQ(get("ADSP_LIBRARY_PATH"), one.parent_path().string() + ";/vendor");
    EXPECT_EQ(get("DSP_LIBRARY_PATH"), one.parent_path().string() + ";/board");
}

TEST_F(ModuleFile, ADamagedOneIsWrittenAgain) {
    const fs::path file = hexagon::install_module(kOne);
    for (const char* damage : {"on", "ones", "owe"}) {
        std::ofstream(file) << damage;
        EXPECT_EQ(content(hexagon::install_module(kOne)), "one");
    }
}

TEST_F(ModuleFile, AFolderThatIsNotPrivateOrNotUsableIsPassedOver) {
    const std::string fallback = root / ".cache";
    const fs::path folder = fs::path(hexagon::install_module(kOne)).parent_path();
    fs::permissions(folder, fs::perms::all);
    EXPECT_THAT(hexagon::install_module(kOne), StartsWith(fallback));
    fs::remove_all(folder);
    fs::create_directory_symlink(root, folder);
    EXPECT_THAT(hexagon::install_module(kOne), StartsWith(fallback));
    for (const fs::path& unusable : {root / "no" / "parent", root / "a;b", fs::path("relative")}) {
        set("XDG_CACHE_HOME", unusable);
        EXPECT_THAT(hexagon::install_module(kOne), StartsWith(fallback));
    }
}

}  // namespace
}  // namespace npu::test
