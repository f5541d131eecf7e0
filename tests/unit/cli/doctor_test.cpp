// What `npuctl doctor` says of machines that have a chip. Each is a folder with a sys and a dev.
#include "runtime/doctor.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>

#include "support/files.h"

namespace npu::doctor {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Signs {
    const char* chip;
    const char* device_file;
    const char* device_text;
    const char* module;
    const char* node;
};

class ChipInAMachine : public testing::TestWithParam<Signs> {
protected:
    void SetUp() override {
        const std::vector<Chip> chips = registered_chips();
        const auto found = std::ranges::find(chips, GetParam().chip, &Chip::name);
        if (found == chips.end()) {
            GTEST_SKIP() << "this build lacks the chip";
        }
        chip = *found;
        chip.examine_more = nullptr;  // which would look at the real machine
        folder.add("sys/bus/pci/devices/other/vendor", "0x8086\n");
        add_node("dev/accel/accel1", "intel_vpu");
    }

    void add_node(const std::filesystem::path& node, const char* driver) const {
        folder.add(node);
        const std::filesystem::path device = folder.path / "sys/class/accel" / node.filename() / "device";
        std::filesystem::create_directories(device);
        std::filesystem::create_symlink(std::filesystem::path("drivers") / driver, device / "driver");
    }

    /// Each with its cure.
    std::vector<std::string> faults() {
        const auto check_access = [&](std::string_view node, int) { return node.ends_with(closed) ? -1 : 0; };
        std::vector<std::string> texts;
        for (const Finding& finding : examine(chip, {}, {folder.path, check_access})) {
            if (finding.is_fault()) {
                texts.push_back(finding.detail + ": " + finding.cure);
            }
        }
        return texts;
    }

    Chip chip;
    test::ScratchFolder folder;
    std::string closed = "accel1";  // the end of the path of a node that the user may not open
};

TEST_P(ChipInAMachine, EachStepOfSettingItUpCuresOneFault) {
    const Signs& signs = GetParam();
    const std::string module = signs.module;
    EXPECT_THAT(faults(), IsEmpty());

    folder.add(signs.device_file, signs.device_text);
    EXPECT_THAT(faults(), ElementsAre(AllOf(HasSubstr("is not loaded"), HasSubstr("modprobe " + module))));
    folder.add("sys/module/" + module + "/version", "1.2\n");
    EXPECT_THAT(faults(), ElementsAre(AllOf(HasSubstr(module + " 1.2 is loaded, but"), HasSubstr("dmesg"))));
    add_node(signs.node, signs.module);
    EXPECT_THAT(faults(), IsEmpty());

    closed = signs.node;
    const std::filesystem::path node = folder.path / signs.node;
    std::filesystem::permissions(node, std::filesystem::perms{0600});
    EXPECT_THAT(faults(), ElementsAre(AllOf(HasSubstr("may not open /" + closed + ", mode 600"), HasSubstr("udev"))));
    std::filesystem::permissions(node, std::filesystem::perms{0660});
    if (getegid() != 0 || chown(node.c_str(), geteuid(), 1) == 0) {  // root's group is none to join
        EXPECT_THAT(faults(), ElementsAre(HasSubstr("usermod -aG")));
    }
}

TEST_P(ChipInAMachine, ASecondNodeThatIsClosedIsAFaultUnlessItLeadsToTheSameChip) {
    std::string second = GetParam().node;
    const bool is_hexagon = chip.name == "Hexagon";
    second = is_hexagon ? second + "-secure" : second.replace(second.find('0'), 1, "7");
    add_node(GetParam().node, GetParam().module);
    add_node(second, GetParam().module);
    closed = second;
    EXPECT_EQ(faults().size(), is_hexagon ? 0U : 1U);
}

TEST_P(ChipInAMachine, NxpsOwnKernelIsAFaultOfTheEthosUAlone) {
    folder.add("sys/bus/platform/devices/ethosu/of_node/compatible", "arm,ethosu");
    folder.add("dev/ethosu0");
    if (chip.name == "Ethos-U") {
        EXPECT_THAT(faults(), ElementsAre(HasSubstr("not supported: boot a mainline kernel")));
    } else {
        EXPECT_THAT(faults(), IsEmpty());
    }
}

INSTANTIATE_TEST_SUITE_P(Doctor, ChipInAMachine,
                         testing::Values(Signs{"ET-SoC-1", "sys/bus/pci/devices/card/vendor", "0x1e0a\n", "et_soc1",
                                               "dev/et0_ops"},
                                         Signs{"Tenstorrent", "sys/bus/pci/devices/card/vendor", "0x1e52\n",
                                               "tenstorrent", "dev/tenstorrent/0"},
                                         Signs{"Hexagon", "sys/bus/platform/devices/dsp/of_node/compatible",
                                               "qcom,sa8775p-cdsp0-pas", "fastrpc", "dev/fastrpc-cdsp"},
                                         Signs{"Ethos-U", "sys/bus/platform/devices/npu/of_node/compatible",
                                               "arm,ethos-u65", "ethosu", "dev/accel/accel0"}));

}  // namespace
}  // namespace npu::doctor
