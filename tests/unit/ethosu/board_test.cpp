// Device trees that the tests build, and the UIO board on plain files that stand for /sys and /dev.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <libfdt.h>

#include <cstring>
#include <fstream>

#include "runtime/error.h"
#include "support/files.h"
#include "support/property.h"
#include "targets/ethosu/board/device_tree.h"
#include "targets/ethosu/board/uio_board.h"
#include "targets/ethosu/driver/driver.h"
#include "targets/ethosu/driver/mapping.h"
#include "unit/ethosu/raw_file.h"

namespace npu::ethosu::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;
using npu::test::below;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kNpu = "/soc/bus/npu@900000";
constexpr const char* kPool = "/reserved-memory/npu@100000";
enum Phandle : uint32_t { kGic = 1, kClocks, kOscillator, kSram, kMemory, kPart };

/// A board whose NPU lies behind two buses that move its address.
class Tree {
public:
    explicit Tree(std::string_view compatible = "fsl,imx93-npu\0arm,ethos-u65\0"sv) {
        EXPECT_EQ(fdt_create_empty_tree(words_.data(), sizeof(words_)), 0);
        bus("/", 2).set("/", "interrupt-parent", {kGic});
        node("/gic", kGic).set("/gic", "#interrupt-cells", {3});
        node("/clocks", kClocks).set("/clocks", "#clock-cells", {1});
        node("/oscillator", kOscillator).set("/oscillator", "#clock-cells", {0});
        node("/sram", kSram).set("/sram", "reg", {0, 0x20100, 0, 0x18000});
        node("/reserved-memory").bus("/reserved-memory", 2).set("/reserved-memory", "ranges", {});
        node(kPool, kMemory).set(kPool, "reg", {0, 0x100000, 0, 0x10000}).set(kPool, "no-map", {});
        node("/soc").bus("/soc", 1).set("/soc", "ranges", {0, 0, 0, 0x1000, 0x40000000, 1, 0x40000000, 0x20000000});
        node("/soc/bus").bus("/soc/bus", 1).set("/soc/bus", "ranges", {0, 0x4a000000, 0x1000000});
        node(kNpu).text(kNpu, "compatible", compatible).set(kNpu, "reg", {0x900000, 0x1000});
        set(kNpu, "interrupts", {0, 178, 4}).set(kNpu, "sram", {kSram}).set(kNpu, "memory-region", {kMemory});
        set(kNpu, "clocks", {kOscillator, kClocks, 17}).text(kNpu, "clock-names", "apb\0core\0"sv);
    }

    Tree& node(const fs::path& path, uint32_t phandle = 0) {
        EXPECT_GT(fdt_add_subnode(words_.data(), find(path.parent_path().c_str()), path.filename().c_str()), 0);
        return phandle == 0 ? *this : set(path.c_str(), "phandle", {phandle});
    }

    Tree& text(const char* path, const char* name, std::string_view bytes) {
        EXPECT_EQ(fdt_setprop(words_.data(), find(path), name, bytes.data(), static_cast<int>(bytes.size())), 0);
        return *this;
    }

    Tree& set(const char* path, const char* name, std::initializer_list<uint32_t> cells) {
        text(path, name, "");
        for (const uint32_t cell : cells) {
            EXPECT_EQ(fdt_appendprop_u32(words_.data(), find(path), name, cell), 0);
        }
        return *this;
    }

    Tree& remove(const char* path, const char* name) {
        EXPECT_EQ(fdt_delprop(words_.data(), find(path), name), 0);
        return *this;
    }

    [[nodiscard]] std::vector<std::byte> bytes() const {
        auto packed = words_;
        EXPECT_EQ(fdt_pack(packed.data()), 0);
        const ConstBytes bytes = std::as_bytes(std::span(packed)).first(fdt_totalsize(packed.data()));
        return {bytes.begin(), bytes.end()};
    }

    [[nodiscard]] NpuNode npu() const { return find_npu(bytes()); }

    [[nodiscard]] std::string refusal() const {
        try {
            return "accepted " + npu().path;
        } catch (const Error& error) {
            return error.what();
        }
    }

private:
    int find(const char* path) const { return fdt_path_offset(words_.data(), path); }

    Tree& bus(const char* path, uint32_t cells) {
        return set(path, "#address-cells", {cells}).set(path, "#size-cells", {cells});
    }

    std::array<uint64_t, 512> words_{};
};

auto names(std::string_view property, std::string_view path, std::string_view problem = "") {
    return HasSubstr(fmt::format("'{}' of {} {}", property, path, problem));
}

TEST(DeviceTree, AU65IsFoundWithItsRegistersSramAndMemory) {
    const NpuNode npu = Tree().npu();
    EXPECT_EQ(npu.path, kNpu);
    EXPECT_EQ(npu.product, Product::U65);
    EXPECT_EQ(npu.registers, (PhysicalRange{0x14a900000, 0x1000}));
    EXPECT_EQ(npu.sram, (PhysicalRange{0x20100, 0x18000}));
    EXPECT_EQ(npu.reserved_memory, (PhysicalRange{0x100000, 0x10000}));
    EXPECT_EQ(Tree("fsl,imx93-npu\0"sv).npu().product, Product::U65);
    EXPECT_EQ(Tree("arm,ethos-u65\0"sv).npu().product, Product::U65);
}

TEST(DeviceTree, AU85IsFoundWithoutAnyOptionalProperty) {
    Tree tree("arm,corstone1000-ethos-u85\0arm,ethos-u85\0"sv);
    tree.remove(kNpu, "sram").remove(kNpu, "memory-region").remove(kNpu, "clock-names").remove(kNpu, "interrupts");
    const NpuNode npu = tree.set(kNpu, "interrupts-extended", {kGic, 0, 16, 4}).text(kNpu, "status", "okay\0"sv).npu();
    EXPECT_EQ(npu.product, Product::U85);
    EXPECT_FALSE(npu.sram || npu.reserved_memory);
}

TEST(DeviceTree, AMissingPropertyIsRefusedByName) {
    const std::vector<std::pair<const char*, const char*>> required = {
        {kNpu, "reg"},    {kNpu, "interrupts"}, {kNpu, "clocks"},  {"/soc", "ranges"},
        {"/sram", "reg"}, {kPool, "reg"},       {kPool, "no-map"}, {"/clocks", "#clock-cells"}};
    for (const std::string_view compatible : {"arm,ethos-u65\0"sv, "arm,ethos-u85\0"sv}) {
        for (const auto& [path, property] : required) {
            EXPECT_THAT(Tree(compatible).remove(path, property).refusal(), names(property, path, "is missing"));
        }
    }
    EXPECT_THAT(Tree().remove(kNpu, "compatible").refusal(), HasSubstr("'compatible'"));
    EXPECT_THAT(Tree().remove("/", "interrupt-parent").refusal(), names("interrupt-parent", kNpu, "is missing"));
}

TEST(DeviceTree, AWrongPropertyIsRefusedByName) {
    EXPECT_THAT(Tree().set(kNpu, "reg", {0x900000}).refusal(), names("reg", kNpu, "is too short"));
    EXPECT_THAT(Tree().set(kNpu, "reg", {0x900000, 0x100}).refusal(), names("reg", kNpu, "must"));
    EXPECT_THAT(Tree().set(kNpu, "reg", {0xfff800, 0x1000}).refusal(), names("ranges", "/soc/bus", "does not cover"));
    EXPECT_THAT(Tree().set("/sram", "reg", {~0U, ~0U, 0, 16}).refusal(), names("reg", "/sram"));
    EXPECT_THAT(Tree().set(kNpu, "interrupts", {0, 178}).refusal(), names("interrupts", kNpu, "is too short"));
    EXPECT_THAT(Tree().set(kNpu, "clocks", {kOscillator}).refusal(), names("clocks", kNpu, "is too short"));
    EXPECT_THAT(Tree().text(kNpu, "clock-names", "apb\0x\0"sv).refusal(), names("clock-names", kNpu, "lacks \"core\""));
    EXPECT_THAT(Tree().set(kNpu, "sram", {77}).refusal(), names("sram", kNpu, "points to no node"));
    EXPECT_THAT(Tree().set(kNpu, "memory-region", {kSram}).refusal(), names("memory-region", kNpu));
    EXPECT_THAT(Tree().set(kNpu, "iommus", {kGic}).refusal(), names("iommus", kNpu));
    EXPECT_THAT(Tree().set("/soc/bus", "dma-ranges", {0, 16, 16}).refusal(), names("dma-ranges", "/soc/bus"));
    EXPECT_THAT(Tree().text(kNpu, "status", "disabled\0"sv).refusal(), names("status", kNpu));
    EXPECT_THAT(Tree().text("/soc", "status", "disabled\0"sv).refusal(), names("status", kNpu));
    EXPECT_THAT(Tree().remove("/gic", "#interrupt-cells").refusal(), names("interrupt-parent", kNpu));  // a loop
}

TEST(DeviceTree, AnSramWithChildrenIsRefusedByNameAndOneOfThemServes) {
    Tree tree;
    tree.set("/sram", "#address-cells", {1}).set("/sram", "#size-cells", {1});
    tree.set("/sram", "ranges", {0, 0, 0x20100, 0x18000});
    tree.node("/sram/part@100", kPart).set("/sram/part@100", "reg", {0x100, 0x800});
    EXPECT_THAT(tree.refusal(), names("sram", kNpu, "points to /sram, of which /sram/part@100 reserves a part"));
    EXPECT_EQ(tree.set(kNpu, "sram", {kPart}).npu().sram, (PhysicalRange{0x20200, 0x800}));
}

TEST(DeviceTree, EveryTreeThatIsCutShortIsRefused) {
    const std::vector<std::byte> bytes = Tree().bytes();
    for (size_t size = 0; size < bytes.size(); ++size) {
        EXPECT_THROW(find_npu(ConstBytes(bytes).first(size)), Error) << size;
    }
}

TEST(DeviceTree, APropertyWhoseLengthWrapsAroundIsRefused) {
    for (int length = -32; length < 0; ++length) {
        std::vector<std::byte> bytes = Tree().bytes();
        auto* property = fdt_get_property_w(bytes.data(), fdt_path_offset(bytes.data(), kNpu), "reg", nullptr);
        property->len = cpu_to_fdt32(length);
        EXPECT_THAT([&] { find_npu(bytes); }, ThrowsMessage<Error>(HasSubstr("corrupt"))) << length;
    }
}

TEST(DeviceTree, ACorruptTreeIsRefusedOrStillDescribesAPossibleNpu) {
    const std::vector<std::byte> intact = Tree().bytes();
    int refused = 0;
    int accepted = 0;
    npu::test::for_all(5000, [&] {
        std::vector<std::byte> bytes = intact;
        for (uint32_t change = below(3); change < 3; ++change) {
            bytes[below(bytes.size())] = static_cast<std::byte>(below(2) == 0 ? below(10) : below(256));
        }
        try {
            const PhysicalRange registers = find_npu(bytes).registers;
            RC_ASSERT(registers.size >= 0x1000U && registers.address + registers.size > registers.address);
            ++accepted;
        } catch (const Error&) {
            ++refused;
        }
    });
    EXPECT_GT(refused, 2500);
    EXPECT_GT(accepted, 100);
}

/// A system in a folder, whose NPU is bound to UIO.
class Uio : public testing::Test {
protected:
    Uio() {
        const fs::path node = paths.sys / "firmware/devicetree/base" / fs::path(kNpu).relative_path();
        for (const fs::path& folder : {node, device / "uio/uio3", device.parent_path() / "other", paths.dev}) {
            fs::create_directories(folder);
        }
        fs::create_directory_symlink(node, device / "of_node");
        bind("uio_pdrv_genirq");
        install(Tree());
        memory = make_node("mem", 0x110000);
        registers = make_node("uio3", 0x1000);
        word(0x24) = 2;  // not secure
    }

    void bind(const std::string& driver) const {
        fs::remove(device / "driver");
        fs::create_directory_symlink("../../drivers/" + driver, device / "driver");
    }

    void install(const Tree& tree) const { npu::test::write_file(paths.device_tree, tree.bytes()); }

    [[nodiscard]] Mapping make_node(const char* name, off_t size) const {
        const Descriptor file(open((paths.dev / name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
        EXPECT_EQ(ftruncate(file.number(), size), 0);
        return {static_cast<uint64_t>(size), MAP_SHARED, file.number()};
    }

    [[nodiscard]] uint32_t& word(uint32_t offset) const {
        return reinterpret_cast<uint32_t*>(registers.bytes().data())[offset / 4];
    }

    /// Each is a reference that would keep the NPU's power on.
    [[nodiscard]] int users_of_the_node() const {
        int users = -1;  // the test's own mapping
        std::error_code ignored;
        for (const auto& descriptor : fs::directory_iterator("/proc/self/fd")) {
            users += fs::equivalent(descriptor, paths.dev / "uio3", ignored) ? 1 : 0;
        }
        std::ifstream maps("/proc/self/maps");
        for (std::string line; std::getline(maps, line);) {
            users += line.ends_with("/dev/uio3") ? 1 : 0;
        }
        return users;
    }

    [[nodiscard]] auto opening() const {
        return [this] { open_uio_board(paths); };
    }

    npu::test::ScratchFolder root;
    BoardPaths paths{root.path / "fdt", root.path / "sys", root.path / "dev"};
    fs::path device = paths.sys / "bus/platform/devices/14a900000.npu";
    Mapping memory;
    Mapping registers;
};

TEST_F(Uio, TheNodeIsHeldOnlyWhileThePowerIsOn) {
    const auto board = open_uio_board(paths);
    EXPECT_EQ(users_of_the_node(), 0);
    board->set_power(true);
    EXPECT_EQ(users_of_the_node(), 2);
    board->write(0x3c, 0xaa8a);
    EXPECT_EQ(word(0x3c), 0xaa8a);
    EXPECT_TRUE(board->wait_for_interrupt(std::chrono::milliseconds(1)));  // a plain file is always ready
    EXPECT_EQ(board->read(0), 1);                                          // and keeps the word that unmasks the line
    board->set_power(false);
    EXPECT_EQ(users_of_the_node(), 0);
    EXPECT_THROW(board->read(0), Error);
}

TEST_F(Uio, TheDriverStagesAJobAtTheTreesAddresses) {
    word(0x04) = 2;           // stopped, with an interrupt
    word(0x28) = 0x10000008;  // a U65 with 256 MACs
    std::ranges::fill(memory.bytes(), std::byte{0xee});
    RawFile file(Driver(open_uio_board(paths)).open());
    const std::vector<std::byte> commands = stream_of({{0, kSramRegion}, {kSramRegion, 1}});
    const uint32_t output = file.create(64);
    ASSERT_EQ(file.submit(file.stream(commands), {file.buffer(5).handle, output}, 64), 0);
    ASSERT_EQ(file.wait(output), 0);
    EXPECT_EQ(file.reason(), "");

    EXPECT_EQ(word(0x10), 0x100000);
    EXPECT_TRUE(std::ranges::equal(memory.bytes().subspan(word(0x10), word(0x20)), commands));
    EXPECT_EQ(memory.bytes()[word(0x80) + 63], std::byte{5});
    EXPECT_EQ(word(0x90), 0x20100);
    EXPECT_EQ(std::ranges::count(memory.bytes().subspan(0x20100, 0x18000), std::byte{0}), 0x18000);
    EXPECT_EQ(std::ranges::count(memory.bytes().first(0x100000), std::byte{0}), 0x18000);
}

TEST_F(Uio, AnNpuThatIsNotTheTreesProductIsRefused) {
    const auto driving = [&] { return Driver(open_uio_board(paths)); };
    word(0x28) = 0x20000008;
    EXPECT_THAT(driving, ThrowsMessage<Error>(HasSubstr("is an Ethos-U85, with ID")));
    install(Tree("arm,ethos-u85\0"sv));
    EXPECT_EQ(driving().chip().product(), Product::U85);
    word(0x28) = 0x10000008;
    EXPECT_THAT(driving, ThrowsMessage<Error>(HasSubstr("'compatible'")));
}

TEST_F(Uio, AnNpuThatTheKernelOrAnotherProcessDrivesIsRefused) {
    {
        const auto first = open_uio_board(paths);
        EXPECT_THAT(opening(), ThrowsMessage<Error>(HasSubstr("another process drives")));
    }
    bind("ethosu");
    EXPECT_THAT(opening(), ThrowsMessage<Error>(HasSubstr("the kernel's driver 'ethosu' has the NPU")));
}

TEST_F(Uio, WhateverTheSystemLacksIsNamed) {
    install(Tree().set("/sram", "reg", {0, 0x20104, 0, 0x100}));
    EXPECT_THAT([&] { return Driver(open_uio_board(paths)); }, ThrowsMessage<Error>(HasSubstr("SRAM at 0x20104")));
    fs::remove(paths.dev / "mem");
    EXPECT_THAT(opening(), ThrowsMessage<Error>(HasSubstr("/dev/mem: No such file")));
    install(Tree().remove(kNpu, "memory-region"));
    EXPECT_THAT(opening(), ThrowsMessage<Error>(names("memory-region", kNpu, "is missing")));
    fs::remove(device / "driver");
    EXPECT_THAT(opening(), ThrowsMessage<Error>(HasSubstr("is not bound to uio_pdrv_genirq")));
    fs::remove_all(device);
    EXPECT_THAT(opening(), ThrowsMessage<Error>(HasSubstr("Linux has no device for")));
    fs::remove(paths.device_tree);
    EXPECT_THAT(opening(), ThrowsMessage<Error>(HasSubstr("cannot read the device tree")));
}

}  // namespace
}  // namespace npu::ethosu::test
