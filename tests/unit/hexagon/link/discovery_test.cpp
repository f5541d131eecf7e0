// Which NPUs are found, what they are called, and what a user hears when one does not open.
#include <gmock/gmock.h>

#include "runtime/registry.h"
#include "runtime/text.h"
#include "support/property.h"
#include "unit/hexagon/link/rig.h"

namespace npu::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
namespace fastrpc = hexagon::fastrpc;

/// Opens the devices, has each compute, and gives "NAME DOMAIN ID" for each.
std::vector<std::string> working(const Environment& environment = {}) {
    std::vector<std::string> found;
    for (const auto& device : SimulatedBoard::open(environment)) {
        EXPECT_TRUE(computes(device)) << device->name();
        EXPECT_EQ(device->runs_on(), "sim");
        const hexagon::Domain& domain = session_of(*device).options().domain;
        found.push_back(fmt::format("{} {} {}", device->name(), domain.name, domain.id));
    }
    return found;
}

template <class... Words>
void expect_refusal(const Environment& environment, Words... words) {
    EXPECT_THAT([&] { SimulatedBoard::open(environment); }, ThrowsMessage<Error>(AllOf(HasSubstr(words)...)));
}

TEST(Boards, APhoneOpensItsOneNpu) {
    const SimulatedBoard board("phone");
    EXPECT_THAT(working(), ElementsAre("HTP0:0 cdsp 3"));
}

TEST(Boards, AnIq9OpensBothByTheOldNumbers) {
    const SimulatedBoard board("iq9");
    EXPECT_THAT(working(), ElementsAre("HTP0:0 cdsp 3", "HTP1:0 cdsp1 4"));
}

TEST(Boards, AnSa8797OpensAllFourFromItsList) {
    const SimulatedBoard board;
    EXPECT_THAT(working(), ElementsAre("HTP0:0 nsp1000 1600", "HTP1:0 nsp1001 1700", "HTP2:0 nsp1002 1800",
                                       "HTP3:0 nsp1003 1900"));
}

TEST(Boards, AnSa8797WithoutAListOpensAllFourByName) {
    const SimulatedBoard board("sa8797", "no-domain-list");
    EXPECT_THAT(working(),
                ElementsAre("HTP0:0 cdsp 1600", "HTP1:0 cdsp1 1700", "HTP2:0 nsp1002 1800", "HTP3:0 nsp1003 1900"));
}

TEST(Names, AListPicksNpusAndSessionsInItsOrder) {
    const SimulatedBoard board;
    EXPECT_THAT(working({"GGML_HEXAGON_DEVICES= htp3:0, HTP1:1 ,HTP2", "GGML_HEXAGON_NDEV=4"}),
                ElementsAre("HTP3:0 nsp1003 1900", "HTP1:1 nsp1001 1700", "HTP2 nsp1002 1800"));
}

TEST(Names, ANumberGivesSoManyProcessesOnTheFirstNpu) {
    const SimulatedBoard board;
    for (const char* variable : {"GGML_HEXAGON_DEVICES=2", "GGML_HEXAGON_NDEV=2"}) {
        EXPECT_THAT(working({variable}), ElementsAre("HTP0 nsp1000 1600", "HTP1 nsp1000 1600"));
        const auto devices = SimulatedBoard::open({variable});
        EXPECT_EQ(SimulatedBoard::processes(0), 2);
        EXPECT_EQ(SimulatedBoard::processes(1), 0);
    }
    EXPECT_THAT(working({"GGML_HEXAGON_NDEV=2", "GGML_NPU_DEVICES=HTP1@sim"}), ElementsAre("HTP1 nsp1000 1600"));
}

TEST(Names, TwoDevicesNeverShareAProcess) {
    const SimulatedBoard board;
    const auto devices = SimulatedBoard::open({"GGML_HEXAGON_DEVICES=HTP0,HTP0:0"});
    EXPECT_EQ(SimulatedBoard::processes(), 2);
}

TEST(Names, ThePrefixNamesEachDomain) {
    const SimulatedBoard board("sa8797", "no-domain-list");
    EXPECT_THAT(
        working({"GGML_HEXAGON_DOMAIN_PREFIX=nsp100"}),
        ElementsAre("HTP0:0 nsp1000 1600", "HTP1:0 nsp1001 1700", "HTP2:0 nsp1002 1800", "HTP3:0 nsp1003 1900"));
    EXPECT_THAT(working({"GGML_HEXAGON_DOMAIN_PREFIX=cdsp"}), ElementsAre("HTP1:0 cdsp1 1700"));
    expect_refusal({"GGML_HEXAGON_DOMAIN_PREFIX=npu"}, "GGML_HEXAGON_DOMAIN_PREFIX=npu", "unset it");
}

TEST(Names, AnyListIsTakenAsItIsWrittenOrRefusedByName) {
    for_all(500, [] {
        std::vector<std::string> pieces(1 + below(3));
        for (std::string& piece : pieces) {
            piece = one_of<std::string>({"HTP", "HTP", "HTP", "ET", ""}) +
                    one_of<std::string>({"0", "1", "17", "-1", ""}) +
                    one_of<std::string>({"", ":0", ":1", ":16", ":", "@sim", "[0-1]"});
        }
        try {
            const Settings settings = parse_settings({"GGML_HEXAGON_DEVICES=" + join(pieces, ",")});
            const HexagonDevices devices = settings.hexagon_devices.value_or(HexagonDevices{});
            std::vector<std::string> names;
            for (const auto& [index, unit] : devices.names) {
                names.push_back(DeviceName{"HTP", index, unit}.text());
                RC_ASSERT(unit.value_or(0) < kMostHexagonSessions);
            }
            std::erase(pieces, "");
            RC_ASSERT(pieces == (devices.is_count ? std::vector{std::to_string(names.size())} : names));
        } catch (const Error& error) {
            RC_ASSERT(std::string(error.what()).starts_with("GGML_HEXAGON_DEVICES cannot be"));
        }
    });
}

TEST(BadInput, AnNpuThatTheBoardLacksIsAnsweredWithThoseThatItHas) {
    const SimulatedBoard board("iq9");
    expect_refusal({"GGML_HEXAGON_DEVICES=HTP0:0,HTP2:0"}, "HTP2:0", "no NPU 2", "choose from HTP0:0, HTP1:0");
    EXPECT_EQ(SimulatedBoard::processes(), 0);
}

TEST(BadInput, ARefusedUnsignedModuleIsNamed) {
    const SimulatedBoard board("phone", "signed-only");
    expect_refusal({}, "HTP0:0", "refused an unsigned module", "firmware that allows");
}

TEST(BadInput, ASessionTooManyIsNamed) {
    const SimulatedBoard board("phone");
    expect_refusal({"GGML_HEXAGON_NDEV=5"}, "HTP4", "no further session", "fewer");
}

TEST(BadInput, WithoutFastRpcOnlyAUserWhoAskedForAnNpuHearsOfIt) {
    const auto messages = [](const Environment& environment) {
        testing::internal::CaptureStderr();
        EXPECT_EQ(open_targets(parse_settings(environment)).front()->describe().name, "HOST0");
        return testing::internal::GetCapturedStderr();
    };
    EXPECT_THAT(messages({}), IsEmpty());
    EXPECT_THAT(messages({"GGML_HEXAGON_NDEV=0"}), IsEmpty());
    for (const char* variable :
         {"GGML_HEXAGON_NDEV=1", "GGML_HEXAGON_DEVICES=HTP1:0", "GGML_HEXAGON_DOMAIN_PREFIX=x"}) {
        EXPECT_THAT(messages({variable}), AllOf(HasSubstr("libcdsprpc.so"), HasSubstr("LD_LIBRARY_PATH")));
    }
    expect_refusal({"GGML_NPU_DEVICES=HTP0:0"}, "HTP0:0", "libcdsprpc.so", "GGML_NPU_DEVICES=@sim");
}

// Runtimes that the stand-in does not play.

std::vector<std::string> found_by(const hexagon::Library& library, const std::string& prefix = "") {
    std::vector<std::string> found;
    for (const hexagon::Domain& domain : hexagon::find_domains(library, prefix)) {
        found.push_back(fmt::format("{} {} {}", domain.index, domain.name, domain.id));
    }
    return found;
}

int refuse(uint32_t /*request*/, void* /*data*/, uint32_t /*size*/) {
    return 1;
}

TEST(Domains, ARuntimeThatAnswersNothingIsTakenToHaveTheOldTwo) {
    const hexagon::Library library = {.session_control = refuse};
    EXPECT_THAT(found_by(library), ElementsAre("0 cdsp 3", "1 cdsp1 4"));
    EXPECT_THAT(found_by(library, "nsp"), ElementsAre("0 nsp0 3", "1 nsp1 4"));
}

TEST(Domains, ARuntimeThatMatchesTheStartOfANameGivesEachNpuOnce) {
    const hexagon::Library library = {.session_control = [](uint32_t, void* data, uint32_t) {
        auto& request = *static_cast<fastrpc::FindDomain*>(data);
        const std::string_view name = request.domain_name;
        request.domain = name.starts_with("cdsp1") ? 4 : 3;
        return name.starts_with("cdsp") ? 0 : 1;
    }};
    EXPECT_THAT(found_by(library), ElementsAre("0 cdsp 3", "1 cdsp1 4"));
}

TEST(Domains, AnNpuThatIsDownKeepsItsNumberAndOtherDspsHaveNone) {
    const hexagon::Library library = {
        .session_control = refuse, .system_request = [](fastrpc::ListDomains* request) {
            const std::array<fastrpc::ListedDomain, 4> all = {{{12, 2, "c", fastrpc::kNpuType, 1, {}},
                                                               {99, 0, "audio", fastrpc::kNpuType + 1, 1, {}},
                                                               {11, 1, "b", fastrpc::kNpuType, 0, {}},
                                                               {10, 0, "a", fastrpc::kNpuType, 1, {}}}};
            request->count = all.size();
            std::copy_n(all.begin(), request->capacity, request->domains);
            return 0;
        }};
    EXPECT_THAT(found_by(library), ElementsAre("0 a 10", "2 c 12"));
}

}  // namespace
}  // namespace npu::test
