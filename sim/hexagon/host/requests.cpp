// FastRPC's control functions: discovery, capabilities and the settings of a session.
#include <cstring>

#include "sim/hexagon/host/failure.h"
#include "sim/hexagon/host/runtime.h"

namespace npu::sim::hexagon {
namespace {

// Boards list nsp1000 with this id, which is not its effective one.
constexpr int kFirstListedId = 1000;

template <class T>
T& payload(void* data, uint32_t bytes) {
    require(data != nullptr && bytes == sizeof(T), kBadParameter,
            "the request's data is missing, or of the wrong size");
    return *static_cast<T*>(data);
}

uint32_t npu_named(const char* name, uint32_t length) {
    require(name != nullptr && length > 0, kBadParameter, "the request names no domain");
    const Board& board = Runtime::get().board();
    const std::optional<uint32_t> npu = board.npu_named(name);
    if (!npu) {
        throw Failure(kBadParameter, "the board {} has no domain {}", board.name, name);
    }
    return *npu;
}

std::vector<Place> places_of(int domain) {
    if (domain != kEveryDomain) {
        return {Runtime::get().place_of(domain)};
    }
    std::vector<Place> all(size_t{Runtime::get().board().npus} * kSessions);
    for (uint32_t i = 0; i < all.size(); ++i) {
        all[i] = {i / kSessions, i % kSessions};
    }
    return all;
}

uint32_t capability(int domain, uint32_t attribute) {
    const Board& board = Runtime::get().board();
    const bool present = Runtime::get().place_of(domain).npu < board.npus;
    if (attribute == DomainSupport) {
        return present ? 1 : 0;
    }
    require(present, kConnectionRefused, "the board lacks that NPU");
    const Options options = Runtime::get().options();
    switch (attribute) {
    case UnsignedSupport: return options.signed_only ? 0 : 1;
    case VectorUnits128: return kVectorUnits;
    case VtcmPageBytes: return options.no_vtcm ? 0 : kVtcmBytes;
    case VtcmPages: return options.no_vtcm ? 0 : 1;
    case Architecture: return 0x8c00 | options.architecture;  // a chip has other bits above the version too
    case VectorUnits64:
    case MatrixDepth:
    case MatrixSpatial: return 0;
    default: throw Failure(kUnsupported, "attribute {} is not modelled", attribute);
    }
}

int control_handle(uint32_t request, void* data, uint32_t bytes) {
    if (request == GetDspInformation) {
        auto& query = payload<Capability>(data, bytes);
        query.value = capability(static_cast<int>(query.domain), query.attribute);
    } else if (request == ControlLatency) {
        payload<LatencyControl>(data, bytes);  // there is no sleep state to keep out of
    } else {
        throw Failure(kUnsupported, "handle request {} is not modelled", request);
    }
    return 0;
}

void reserve(Reservation& reservation) {
    require(reservation.session_name != nullptr && reservation.session_name_length > 0, kBadParameter,
            "the new session has no name");
    const Place place =
        Runtime::get().reserve_session(npu_named(reservation.domain_name, reservation.domain_name_length));
    reservation.session = place.session;
    reservation.effective_domain = Runtime::get().board().effective_domain(place);
}

void answer(EffectiveDomainQuery& query) {
    const Board& board = Runtime::get().board();
    require(board.answers_names, kUnsupported, "the board can't look a domain up by name");
    require(query.session < kSessions, kBadParameter, "no NPU has that session");
    query.effective_domain =
        board.effective_domain({npu_named(query.domain_name, query.domain_name_length), query.session});
}

void answer(UriQuery& query) {
    const uint32_t npu = npu_named(query.domain_name, query.domain_name_length);
    require(query.session < kSessions, kBadParameter, "no NPU has that session");
    require(query.module_uri != nullptr && query.module_uri_length > 0 && query.uri != nullptr, kBadParameter,
            "the request lacks a URI");
    const std::string uri =
        fmt::format("{}&_dom={}&_session={}", query.module_uri, Runtime::get().board().domain_name(npu), query.session);
    require(uri.size() < query.uri_bytes, kBadSize, "the URI is longer than the room for it");
    std::memcpy(query.uri, uri.c_str(), uri.size() + 1);
}

int control_session(uint32_t request, void* data, uint32_t bytes) {
    Runtime& runtime = Runtime::get();
    switch (request) {
    case SetThreadParameters: {
        const auto& parameters = payload<ThreadParameters>(data, bytes);
        for (const Place place : places_of(parameters.domain)) {
            runtime.set_threads(place, parameters.priority, parameters.stack_bytes);
        }
        break;
    }
    case AllowUnsignedModule: {
        const auto& module = payload<UnsignedModule>(data, bytes);
        for (const Place place : places_of(module.domain)) {
            runtime.allow_unsigned(place, module.enable != 0);
        }
        break;
    }
    case KillProcess:
    case RaiseException: {
        const auto process = runtime.process_at(runtime.place_of(payload<DomainOnly>(data, bytes).domain), kRpc);
        require(!process->options().unkillable && (request != KillProcess || !process->options().no_kill), kUnsupported,
                "the board can't end a process in that way");
        process->emulator().end();
        break;
    }
    case CloseSession:
        throw Failure(kUnsupported, "FastRPC reads freed memory when it closes a session: close the handles instead");
    case ReserveSession: reserve(payload<Reservation>(data, bytes)); break;
    case GetEffectiveDomain: answer(payload<EffectiveDomainQuery>(data, bytes)); break;
    case GetUri: answer(payload<UriQuery>(data, bytes)); break;
    default: throw Failure(kUnsupported, "session request {} is not modelled", request);
    }
    return 0;
}

int list_domains(SystemRequest* request) {
    const Board& board = Runtime::get().board();
    require(board.has_nsp_domains && !Runtime::get().options().no_domain_list, kUnsupportedApi,
            "the board has no list of domains");
    require(request != nullptr, kBadParameter, "the request is missing");
    require(request->id == kGetDomains, kUnsupported, "that system request is not modelled");
    const uint64_t type = request->flags & kDomainTypeMask;
    request->domain_count = type == 0 || type == kNpuDomainType ? static_cast<int>(board.npus) : 0;
    for (int i = 0; request->domains != nullptr && i < std::min(request->domain_count, request->most_domains); ++i) {
        ListedDomain& domain = request->domains[i];
        domain = {kFirstListedId + i, i, {}, kNpuDomainType, 1, 0, 0, {}};
        board.domain_name(i).copy(domain.name, sizeof domain.name - 1);
    }
    return 0;
}

}  // namespace
}  // namespace npu::sim::hexagon

using namespace npu::sim::hexagon;

int remote_handle_control(uint32_t request, void* data, uint32_t bytes) {
    return guarded([&] { return control_handle(request, data, bytes); });
}

int remote_handle64_control(uint64_t handle, uint32_t request, void* data, uint32_t bytes) {
    return guarded([&] {
        Runtime::get().place_of_handle(handle);
        return control_handle(request, data, bytes);
    });
}

int remote_session_control(uint32_t request, void* data, uint32_t bytes) {
    return guarded([&] { return control_session(request, data, bytes); });
}

int remote_system_request(SystemRequest* request) {
    return guarded([&] { return list_domains(request); });
}
