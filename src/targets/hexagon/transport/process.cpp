// Opens, calls, kills and closes a process, and says why one did not open.
#include "targets/hexagon/transport/process.h"

#include <array>
#include <condition_variable>
#include <filesystem>
#include <set>
#include <thread>
#include <utility>

namespace npu::hexagon {
namespace {

using namespace std::chrono_literals;

/// Starting a process reads its shell and our library from storage.
constexpr Process::Duration kLeastOpeningTime = 10s;

/// Two handles on one session would share a process, its addresses and its fate. Returns whether anything changed.
bool mark_first_session(const Library& library, int domain, bool is_taken) {
    static auto& mutex = *new std::mutex;  // devices close after static objects have gone
    static auto& taken = *new std::set<std::pair<const Library*, int>>;
    const std::scoped_lock lock(mutex);
    return is_taken ? taken.emplace(&library, domain).second : taken.erase({&library, domain}) != 0;
}

uint32_t length_of(const std::string& text) {
    return static_cast<uint32_t>(text.size());
}

std::string make_uri(const Library& library, const Domain& domain, uint32_t session, const std::string& file) {
    const std::string module = fmt::format("file:///{}?ggml_npu_skel_handle_invoke&_modver=1.0",
                                           std::filesystem::path(file).filename().string());
    std::array<char, 512> uri = {};
    fastrpc::MakeUri request = {domain.name.c_str(), length_of(domain.name), session, module.c_str(), length_of(module),
                                uri.data(),          uri.size() - 1};
    if (library.ask(request) == 0) {
        return uri.data();
    }
    return fmt::format("{}&_dom={}{}", module, domain.name, session != 0 ? fmt::format("&_session={}", session) : "");
}

[[noreturn]] void throw_unsigned_is_refused(const std::string& reason) {
    throw Error(
        "the DSP refused an unsigned module ({}); use firmware that allows unsigned modules, and get access to "
        "/dev/fastrpc-cdsp*",
        reason);
}

[[noreturn]] void throw_open_failed(const Library& library, int error, const Domain& domain, const std::string& file) {
    using fastrpc::Code;
    const std::string reason = library.explain(error);
    switch (fastrpc::code_of(error)) {
    case Code::UnsignedModule:
    case Code::InvalidSignature:
    case Code::InvalidHash:
    case Code::NoPrivilege:
    case Code::ConnectionRefused: throw_unsigned_is_refused(reason);
    case Code::UnableToLoad:
    case Code::NoSuchFile:
    case Code::NoSuchSymbol:
        throw Error("the DSP can't load {} ({}); copy it into a folder of ADSP_LIBRARY_PATH, and read the DSP's log",
                    file, reason);
    default:
        throw Error("no session opens on the domain {} ({}){}", domain.name, reason,
                    library.is_simulated ? ""
                                         : "; check that the DSP is running, that you may read and write "
                                           "/dev/fastrpc-cdsp*, and that its fastrpc_shell_unsigned file is installed");
    }
}

}  // namespace

Process::Process(const Library& library, const Domain& domain, bool wants_first_session, const std::string& file,
                 Duration patience)
    : library_(library), patience_(patience) {
    choose_session(domain, wants_first_session);
    try {
        load(domain, file);
    } catch (...) {
        close();
        throw;
    }
}

void Process::choose_session(const Domain& domain, bool wants_first_session) {
    if (wants_first_session && mark_first_session(library_, domain.id, true)) {
        domain_ = domain.id;
    } else {
        const std::string name = "ggml-npu";
        fastrpc::ReserveSession request = {domain.name.c_str(), length_of(domain.name), name.c_str(), length_of(name)};
        if (const int error = library_.ask(request); error != 0) {
            throw Error("the domain {} has no further session to give ({}); ask for fewer virtual sessions on it",
                        domain.name, library_.explain(error));
        }
        domain_ = static_cast<int>(request.domain);
        session_ = request.session;
    }
    has_session_ = true;
}

void Process::load(const Domain& domain, const std::string& file) {
    fastrpc::AllowUnsigned allow = {domain_};
    if (const int error = library_.ask(allow); error != 0) {
        throw_unsigned_is_refused(library_.explain(error));
    }
    const std::string uri = make_uri(library_, domain, session_, file);
    const Duration limit = std::max(patience_, kLeastOpeningTime);
    const int error = within(limit, [&] { return library_.open(uri.c_str(), &handle_); });
    has_handle_ = error == 0;
    if (was_killed_) {
        throw Error("the domain {} did not answer in {} ms; restart the DSP or the board", domain.name, limit.count());
    }
    if (error != 0) {
        throw_open_failed(library_, error, domain, file);
    }
    if (fastrpc::Latency latency; library_.handle_control != nullptr) {
        library_.handle_control(handle_, fastrpc::Latency::kRequest, &latency, sizeof(latency));
    }
}

// The guard adds up its own ticks, so that a host which was suspended does not blame the DSP.
int Process::within(Duration limit, const std::function<int()>& calls) {
    constexpr Duration kTick = 100ms;
    const std::jthread guard([&](const std::stop_token& stop) {
        std::mutex mutex;
        std::condition_variable_any never;
        std::unique_lock lock(mutex);
        for (Duration waited = {}; !stop.stop_requested(); waited += kTick) {
            if (waited >= limit) {
                kill();
            }
            never.wait_for(lock, stop, kTick, [] { return false; });
        }
    });
    return calls();
}

int Process::invoke(Method method, ConstBytes input, Bytes output) {
    if (was_killed_) {
        return static_cast<int>(fastrpc::Code::NoSuchProcess);
    }
    std::array<fastrpc::Argument, 2> arguments = {
        {{const_cast<std::byte*>(input.data()), input.size()}, {output.data(), output.size()}}};
    return library_.invoke(handle_, fastrpc::scalars(static_cast<uint32_t>(method), 1, 1), arguments.data());
}

int Process::call(Method method, ConstBytes input, Bytes output) {
    return within(patience_, [&] { return invoke(method, input, output); });
}

void Process::map(uint32_t id, const Block& block) {
    std::string reason;
    within(patience_, [&] {
        int error = library_.map(domain_, block.descriptor(), block.data(), 0, block.size(), fastrpc::kMapByDescriptor);
        const bool is_half_done = error == 0;
        if (is_half_done) {
            error = invoke(Method::Map, bytes_of(MapRequest{id, block.descriptor()}), {});
        }
        if (error != 0) {
            reason = library_.explain(error);
        }
        if (error != 0 && is_half_done) {
            library_.unmap(domain_, block.descriptor(), block.data(), block.size());
        }
        return error;
    });
    if (!reason.empty()) {
        throw NoRoom("FastRPC can't map it ({})", reason);
    }
}

void Process::unmap(uint32_t id, const Block& block) {
    within(patience_, [&] {
        invoke(Method::Unmap, bytes_of(MapRequest{id, block.descriptor()}), {});
        return library_.unmap(domain_, block.descriptor(), block.data(), block.size());
    });
}

void Process::kill() noexcept {
    const std::scoped_lock lock(mutex_);
    if (!has_session_ || was_killed_.exchange(true)) {
        return;
    }
    // Mainline Linux has no request to kill. Closing the session asks the process to exit, and closes our handle.
    fastrpc::KillProcess kill = {domain_};
    const int error = library_.ask(kill);
    if (error != 0 && fastrpc::code_of(error) != fastrpc::Code::NoSuchProcess) {
        fastrpc::CloseSession close = {domain_};
        was_closed_by_force_ = library_.ask(close) == 0;
    }
}

bool Process::is_alive() {
    if (call(Method::Ping) != 0) {
        kill();
    }
    return !was_killed_;
}

void Process::close() noexcept {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(has_session_, false)) {
        return;
    }
    was_killed_ = true;
    if (has_handle_ && !was_closed_by_force_) {
        library_.close(handle_);
    } else if (session_ != 0 && !was_closed_by_force_) {
        fastrpc::CloseSession close = {domain_};  // which gives the reservation back
        library_.ask(close);
    }
    if (session_ == 0) {
        mark_first_session(library_, domain_, false);
    }
}

}  // namespace npu::hexagon
