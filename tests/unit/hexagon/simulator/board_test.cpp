// The three boards: discovery, capabilities and sessions.
#include <cstring>

#include "unit/hexagon/simulator/rig.h"

namespace npu::test {
namespace {

/// The id, or minus the error.
int domain_named(const char* name) {
    EffectiveDomainQuery query{name, static_cast<uint32_t>(std::strlen(name)), 0, 0};
    const int error = control(GetEffectiveDomain, query);
    return error != 0 ? -error : static_cast<int>(query.effective_domain);
}

uint32_t capability(uint32_t domain, Attribute attribute) {
    Capability query{domain, attribute, 99};
    EXPECT_EQ(SIM(remote_handle_control)(GetDspInformation, &query, sizeof query), 0);
    return query.value;
}

int try_listing() {
    SystemRequest request{kGetDomains, nullptr, 0, 0, kNpuDomainType};
    return SIM(remote_system_request)(&request);
}

TEST_F(Simulator, TheSa8797ListsFourDomainsAndFillsOnlyTheRoomGiven) {
    ListedDomain domains[4] = {};
    SystemRequest request{kGetDomains, domains, 3, 0, kNpuDomainType};
    ASSERT_EQ(SIM(remote_system_request)(&request), 0);
    EXPECT_EQ(request.domain_count, 4);
    EXPECT_STREQ(domains[2].name, "nsp1002");
    EXPECT_EQ(domains[2].instance, 2);
    EXPECT_STREQ(domains[3].name, "");
}

TEST_F(Simulator, TheSa8797HasItsOddIdsWithOrWithoutTheList) {
    configure("no-domain-list");
    EXPECT_EQ(try_listing(), kUnsupportedApi);
    EXPECT_EQ(domain_named("nsp1000"), 1600);
    EXPECT_EQ(domain_named("nsp1003"), 1900);
    EXPECT_EQ(domain_named("cdsp"), 1600);
    EXPECT_EQ(domain_named("cdsp1"), 1700);
    for (const char* name : {"cdsp0", "cdsp2", "cdsp3", "nsp1004"}) {
        EXPECT_EQ(domain_named(name), -kBadParameter) << name;
    }
}

TEST_F(Simulator, TheIq9AnswersNoQueryAndHasDomainsThreeAndFour) {
    configure("", "iq9");
    EXPECT_EQ(try_listing(), kUnsupportedApi);
    EXPECT_EQ(domain_named("cdsp"), -kUnsupported);
    EXPECT_EQ(capability(4, DomainSupport), 1);
    const Dsp dsp(uri_of("libprobe.so", "&_dom=cdsp1"));
    EXPECT_EQ(SIM(npu_hexagon_sim_processes)(1, 0), 1);
    EXPECT_EQ(Buffer().map(4), 0);
}

TEST_F(Simulator, ThePhoneNamesASecondNpuThatItLacks) {
    configure("", "phone");
    EXPECT_EQ(domain_named("cdsp"), 3);
    EXPECT_EQ(domain_named("cdsp1"), 4);
    EXPECT_EQ(domain_named("nsp1000"), -kBadParameter);
    EXPECT_EQ(capability(4, DomainSupport), 0);
    uint64_t handle = 0;
    EXPECT_EQ(try_open(uri_of("libprobe.so", "&_dom=cdsp1"), handle), kConnectionRefused);
    EXPECT_THAT(last_reason(), HasSubstr("has no NPU 1"));
}

TEST_F(Simulator, CapabilitiesFollowTheOptions) {
    EXPECT_EQ(capability(kDomain, Architecture) & 0xff, 0x67);
    EXPECT_EQ(capability(kDomain, VectorUnits128), 4);
    EXPECT_EQ(capability(kDomain, VtcmPageBytes), 8 << 20);
    configure("arch=73,no-vtcm,signed-only");
    EXPECT_EQ(capability(kDomain, Architecture) & 0xff, 0x73);
    EXPECT_EQ(capability(kDomain, VtcmPageBytes), 0);
    EXPECT_EQ(capability(kDomain, UnsignedSupport), 0);
}

TEST_F(Simulator, AnNpuHasFourSessionsAndClosingOneFreesIt) {
    Reservation reservation{"nsp1001", 7, "test", 4, 0, 0};
    for (uint32_t session = 1; session < 4; ++session) {
        ASSERT_EQ(control(ReserveSession, reservation), 0);
        EXPECT_EQ(reservation.session, session);
    }
    EXPECT_EQ(control(ReserveSession, reservation), kNoSession);

    const std::string module = uri_of("libprobe.so", "");
    char uri[128];
    EXPECT_EQ(control(GetUri, UriQuery{"nsp1001", 7, 2, module.c_str(), 1, uri, 60}), kBadSize);
    ASSERT_EQ(control(GetUri, UriQuery{"nsp1001", 7, 2, module.c_str(), 1, uri, sizeof uri}), 0);
    {
        const Dsp dsp(uri);
        EXPECT_EQ(SIM(npu_hexagon_sim_processes)(1, 2), 1);
        EXPECT_EQ(SIM(npu_hexagon_sim_configure)("iq9", ""), kBadState);
    }
    ASSERT_EQ(control(ReserveSession, reservation), 0);
    EXPECT_EQ(reservation.effective_domain, 1702);
}

TEST_F(Simulator, AnUnsignedModuleOpensOnlyWhereItIsAllowed) {
    uint64_t handle = 0;
    EXPECT_EQ(SIM(remote_handle64_open)(uri_of().c_str(), &handle), on_dsp(kUnableToLoad));
    {
        const Dsp dsp;
        EXPECT_EQ(control(AllowUnsignedModule, UnsignedModule{kDomain, 0}), kAlreadyLoaded);
    }
    configure("signed-only");
    EXPECT_EQ(try_open(uri_of(), handle), kConnectionRefused);
}

TEST_F(Simulator, RequestsThatAreMalformedOrNotModelledAreRefused) {
    EXPECT_EQ(control(AllowUnsignedModule, DomainOnly{kDomain}), kBadParameter);
    EXPECT_EQ(control(AllowUnsignedModule, UnsignedModule{1000, 1}), kBadParameter);
    EXPECT_EQ(control(SetThreadParameters, ThreadParameters{kDomain, -1, 100}), kBadParameter);
    EXPECT_EQ(control(KillProcess, DomainOnly{kDomain}), kRpc);
    EXPECT_EQ(SIM(remote_session_control)(8, nullptr, 0), kUnsupported);
    EXPECT_EQ(SIM(npu_hexagon_sim_configure)("tablet", ""), kBadParameter);
    EXPECT_THAT(last_reason(), HasSubstr("phone, iq9 and sa8797"));
    EXPECT_EQ(SIM(npu_hexagon_sim_configure)("iq9", "packets=/nowhere/counts.json"), kBadParameter);
}

}  // namespace
}  // namespace npu::test
