// Reads the NPU's node, and those that it points to, with libfdt. The rules for addresses and interrupts are those of
// the Devicetree Specification.
#include "targets/ethosu/board/device_tree.h"

#include <libfdt.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <span>
#include <vector>

#include "runtime/error.h"
#include "runtime/text.h"
#include "targets/ethosu/driver/registers.h"

namespace npu::ethosu {
namespace {

constexpr size_t kLargestTree = size_t{2} << 20;  // bytes, which is all that arm64 Linux boots with
constexpr int kLongestPath = 1024;
constexpr int kMostInterruptParents = 64;  // phandles can form a loop

using Cells = std::span<const uint32_t>;

class Node {
public:
    Node(const void* tree, int offset) : tree_(tree), offset_(offset) {}

    [[nodiscard]] bool is_root() const { return offset_ == 0; }
    [[nodiscard]] bool has(const char* name) const { return fdt_getprop(tree_, offset_, name, nullptr) != nullptr; }

    [[nodiscard]] std::string path() const {
        std::array<char, kLongestPath> text{};
        return fdt_get_path(tree_, offset_, text.data(), kLongestPath) == 0 ? text.data() : "a node";
    }

    [[noreturn]] void refuse(std::string_view property, std::string_view problem) const {
        throw Error("in the device tree, the property '{}' of {} {}", property, path(), problem);
    }

    [[nodiscard]] Node parent() const {
        const int offset = fdt_parent_offset(tree_, offset_);
        if (offset < 0) {
            throw Error("in the device tree, {} needs a parent", path());
        }
        return {tree_, offset};
    }

    [[nodiscard]] std::optional<Node> first_child() const {
        const int offset = fdt_first_subnode(tree_, offset_);
        return offset < 0 ? std::nullopt : std::optional(Node(tree_, offset));
    }

    /// The node that a phandle in that property points to.
    [[nodiscard]] Node follow(const char* name, uint32_t phandle) const {
        const int offset = fdt_node_offset_by_phandle(tree_, phandle);
        if (offset < 0) {
            refuse(name, "points to no node");
        }
        return {tree_, offset};
    }
    [[nodiscard]] Node follow(const char* name) const { return follow(name, cell(name)); }

    [[nodiscard]] std::vector<uint32_t> cells(const char* name) const {
        int length = 0;
        const auto* words = static_cast<const fdt32_t*>(fdt_getprop(tree_, offset_, name, &length));
        if (words == nullptr) {
            refuse(name, "is missing");
        }
        if (length % sizeof(fdt32_t) != 0) {
            refuse(name, "is not whole cells");
        }
        std::vector<uint32_t> cells(length / sizeof(fdt32_t));
        std::ranges::transform(std::span(words, cells.size()), cells.begin(),
                               [](const fdt32_t& word) { return fdt32_ld(&word); });
        return cells;
    }

    [[nodiscard]] uint32_t cell(const char* name) const {
        const std::vector<uint32_t> all = cells(name);
        if (all.size() != 1) {
            refuse(name, "must be one cell");
        }
        return all[0];
    }

    /// Takes so many cells from the front of what is left of a property.
    Cells take(const char* name, Cells& rest, size_t count) const {
        if (count > rest.size()) {
            refuse(name, "is too short");
        }
        return std::exchange(rest, rest.subspan(count)).first(count);
    }

    uint64_t take_number(const char* name, Cells& rest, size_t count) const {
        if (count != 1 && count != 2) {
            refuse(name, "needs addresses and sizes of one or two cells");
        }
        const Cells number = take(name, rest, count);
        return count == 1 ? number[0] : uint64_t{number[0]} << 32 | number[1];
    }

    // Of the children's addresses.
    [[nodiscard]] uint32_t address_cells() const { return has("#address-cells") ? cell("#address-cells") : 2; }
    [[nodiscard]] uint32_t size_cells() const { return has("#size-cells") ? cell("#size-cells") : 1; }

    /// Its place in a list of strings, or a negative number.
    [[nodiscard]] int index_in(const char* name, const char* text) const {
        return fdt_stringlist_search(tree_, offset_, name, text);
    }

    /// Nothing under a disabled node is enabled.
    [[nodiscard]] bool is_enabled() const {
        for (Node node = *this; !node.is_root(); node = node.parent()) {
            if (node.has("status") && node.index_in("status", "okay") != 0 && node.index_in("status", "ok") != 0) {
                return false;
            }
        }
        return true;
    }

private:
    const void* tree_;
    int offset_;
};

/// An entry of `ranges` or `dma-ranges`.
struct Translation {
    uint64_t child;
    uint64_t parent;
    uint64_t size;
};

std::vector<Translation> translations_of(const Node& bus, const char* name) {
    const std::vector<uint32_t> cells = bus.cells(name);
    std::vector<Translation> translations;
    for (Cells rest = cells; !rest.empty();) {
        const uint64_t child = bus.take_number(name, rest, bus.address_cells());
        const uint64_t parent = bus.take_number(name, rest, bus.parent().address_cells());
        const uint64_t size = bus.take_number(name, rest, bus.size_cells());
        if (size > UINT64_MAX - std::max(child, parent)) {
            bus.refuse(name, "passes the end of the address space");
        }
        translations.push_back({child, parent, size});
    }
    return translations;
}

/// The first entry of `reg`, through the `ranges` of every bus above it.
PhysicalRange range_of(const Node& node) {
    const std::vector<uint32_t> cells = node.cells("reg");
    Cells rest = cells;
    PhysicalRange range;
    range.address = node.take_number("reg", rest, node.parent().address_cells());
    range.size = node.take_number("reg", rest, node.parent().size_cells());
    if (range.size == 0 || range.size > UINT64_MAX - range.address) {
        node.refuse("reg", "is empty, or passes the end of the address space");
    }
    for (Node bus = node.parent(); !bus.is_root(); bus = bus.parent()) {
        const std::vector<Translation> translations = translations_of(bus, "ranges");
        if (translations.empty()) {
            continue;
        }
        const auto found = std::ranges::find_if(translations, [&](const Translation& entry) {
            return range.address >= entry.child && range.address + range.size <= entry.child + entry.size;
        });
        if (found == translations.end()) {
            bus.refuse("ranges", fmt::format("does not cover {}", node.path()));
        }
        range.address = found->parent + (range.address - found->child);
    }
    return range;
}

/// The driver gives the NPU the CPU's addresses.
void check_direct_access(const Node& npu) {
    if (npu.has("iommus")) {
        npu.refuse("iommus", "is not supported");
    }
    for (Node bus = npu.parent(); !bus.is_root(); bus = bus.parent()) {
        if (bus.has("dma-ranges") && std::ranges::any_of(translations_of(bus, "dma-ranges"), [](const auto& entry) {
                return entry.child != entry.parent;
            })) {
            bus.refuse("dma-ranges", "moves the NPU's view of memory, which is not supported");
        }
    }
}

Node interrupt_controller_of(const Node& npu) {
    Node node = npu;
    for (int step = 0; step < kMostInterruptParents && (!node.is_root() || node.has("interrupt-parent")); ++step) {
        node = node.has("interrupt-parent") ? node.follow("interrupt-parent") : node.parent();
        if (node.has("#interrupt-cells")) {
            return node;
        }
    }
    npu.refuse("interrupt-parent", "is missing, or leads to no node with '#interrupt-cells'");
}

void check_interrupt(const Node& npu) {
    const bool is_extended = npu.has("interrupts-extended");
    const char* name = is_extended ? "interrupts-extended" : "interrupts";
    const std::vector<uint32_t> cells = npu.cells(name);
    Cells rest = cells;
    const Node controller = is_extended ? npu.follow(name, npu.take(name, rest, 1)[0]) : interrupt_controller_of(npu);
    npu.take(name, rest, controller.cell("#interrupt-cells"));
}

/// Without `clock-names`, the binding's order holds.
void check_clock(const Node& npu, const char* name, int usual_index) {
    const std::vector<uint32_t> cells = npu.cells("clocks");
    const int index = npu.has("clock-names") ? npu.index_in("clock-names", name) : usual_index;
    if (index < 0) {
        npu.refuse("clock-names", fmt::format("lacks \"{}\"", name));
    }
    Cells rest = cells;
    for (int taken = 0; taken <= index; ++taken) {
        const Node provider = npu.follow("clocks", npu.take("clocks", rest, 1)[0]);
        npu.take("clocks", rest, provider.cell("#clock-cells"));
    }
}

/// The driver zeroes all of it, and jobs write it.
std::optional<PhysicalRange> sram_of(const Node& npu) {
    if (!npu.has("sram") || !npu.follow("sram").is_enabled()) {
        return std::nullopt;
    }
    const Node sram = npu.follow("sram");
    if (const std::optional<Node> child = sram.first_child()) {
        npu.refuse("sram",
                   fmt::format("points to {}, of which {} reserves a part; point it to a child for the NPU alone",
                               sram.path(), child->path()));
    }
    return range_of(sram);
}

NpuNode describe(const Node& npu, Product product) {
    NpuNode found;
    found.path = npu.path();
    found.product = product;
    found.registers = range_of(npu);
    if (found.registers.size < registers::kBytes || found.registers.address % sizeof(uint32_t) != 0) {
        npu.refuse("reg", fmt::format("must be aligned, and cover {} bytes", registers::kBytes));
    }
    check_direct_access(npu);
    check_interrupt(npu);
    check_clock(npu, "core", 0);
    check_clock(npu, "apb", 1);
    found.sram = sram_of(npu);
    if (npu.has("memory-region")) {
        const Node memory = npu.follow("memory-region");
        if (memory.parent().path() != "/reserved-memory" || !memory.is_enabled()) {
            npu.refuse("memory-region", "must point to an enabled child of /reserved-memory");
        }
        if (!memory.has("no-map")) {
            memory.refuse("no-map", "is missing, so Linux may use or cache that memory");
        }
        found.reserved_memory = range_of(memory);
    }
    return found;
}

std::optional<Product> product_of(const Node& node) {
    if (node.index_in("compatible", "arm,ethos-u65") >= 0 || node.index_in("compatible", "fsl,imx93-npu") >= 0) {
        return Product::U65;
    }
    if (node.index_in("compatible", "arm,ethos-u85") >= 0) {
        return Product::U85;
    }
    return std::nullopt;
}

/// libfdt's error for a corrupt tree, or 0. Its own check is not enough in release 1.6.1, where it loops for ever on a
/// property whose length wraps around.
int problem_of(const void* tree, size_t size) {
    if (const int problem = fdt_check_header(tree); problem != 0) {
        return problem;
    }
    if (fdt_totalsize(tree) > size) {
        return -FDT_ERR_TRUNCATED;
    }
    if (fdt_version(tree) < FDT_LAST_SUPPORTED_VERSION) {  // older ones do not say where their nodes end
        return -FDT_ERR_BADVERSION;
    }
    int next = 0;
    for (uint32_t tag = FDT_NOP; tag != FDT_END;) {
        const int offset = next;
        tag = fdt_next_tag(tree, offset, &next);
        int length = 0;
        if (next <= offset ||
            (tag == FDT_PROP && (fdt_get_property_by_offset(tree, offset, &length) == nullptr || length < 0))) {
            return -FDT_ERR_BADSTRUCTURE;
        }
    }
    return fdt_check_full(tree, size);
}

}  // namespace

NpuNode find_npu(ConstBytes tree) {
    if (tree.size() < sizeof(fdt_header) || tree.size() > kLargestTree) {
        throw Error("a device tree has from {} to {} bytes, so this is not one", sizeof(fdt_header), kLargestTree);
    }
    // libfdt needs it aligned.
    std::vector<uint64_t> copy(tree.size() / sizeof(uint64_t) + 1);
    std::memcpy(copy.data(), tree.data(), tree.size());
    if (const int problem = problem_of(copy.data(), tree.size()); problem != 0) {
        throw Error("the device tree is corrupt ({}); it must be a flattened one, such as a .dtb",
                    fdt_strerror(problem));
    }

    std::optional<Node> disabled;
    for (int offset = 0; offset >= 0; offset = fdt_next_node(copy.data(), offset, nullptr)) {
        const Node node(copy.data(), offset);
        if (const std::optional<Product> product = product_of(node)) {
            if (node.is_enabled()) {
                return describe(node, *product);
            }
            disabled = node;
        }
    }
    if (disabled) {
        disabled->refuse("status", "or of a node above it disables the NPU; make it \"okay\"");
    }
    throw Error("no node of the device tree has a 'compatible' of arm,ethos-u65, arm,ethos-u85 or fsl,imx93-npu");
}

NpuNode find_npu(const std::filesystem::path& tree) {
    std::ifstream file(tree, std::ios::binary);
    std::vector<char> bytes(kLargestTree + 1);
    if (!file.is_open() || file.read(bytes.data(), std::ssize(bytes)).bad()) {
        throw Error("cannot read the device tree {}: {}", tree.string(), last_system_error());
    }
    return find_npu(std::as_bytes(std::span(bytes).first(file.gcount())));
}

}  // namespace npu::ethosu
